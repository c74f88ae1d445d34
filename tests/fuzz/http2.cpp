// The input is tried as the frames of an HTTP/2 caller, as fields `name value|name value` that such
// a caller sends, and as an upstream's HTTP/1.1 response.
#include <memory>
#include <string>
#include <vector>

#include <nghttp2/nghttp2.h>

#include "../net/parse_in_pieces.hpp"
#include "core/base/text.hpp"
#include "fuzz.hpp"
#include "net/http1/upstream_call.hpp"
#include "net/http2/field_list.hpp"
#include "net/http2/fields.hpp"

namespace eddy::fuzz {
namespace {

using net::http2::received_fields;

constexpr std::size_t max_header_bytes = 2048;
constexpr std::size_t no_limit = std::size_t{1} << 20U;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// One end of a connection. It keeps the heads that nghttp2 accepts.
class peer {
 public:
  explicit peer(received_fields::subject reads) : reads_{reads} {
    nghttp2_session_callbacks* table = nullptr;
    require(nghttp2_session_callbacks_new(&table) == 0, "there is memory");
    nghttp2_session_callbacks_set_on_begin_headers_callback(table, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(table, on_field);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, on_frame);
    const auto create = serves() ? nghttp2_session_server_new : nghttp2_session_client_new;
    nghttp2_session* made = nullptr;
    require(create(&made, table, this) == 0, "there is memory");
    library_.reset(made);
    nghttp2_session_callbacks_del(table);
    nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, nullptr, 0);
  }

  nghttp2_session* library() const { return library_.get(); }
  std::vector<received_fields>& heads() { return heads_; }

  void receive(std::string_view wire) const {
    nghttp2_session_mem_recv(library(), reinterpret_cast<const std::uint8_t*>(wire.data()),
                             wire.size());
  }

  std::string output() const {
    std::string wire;
    const std::uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(library(), &bytes)) > 0;) {
      wire += text_of(bytes, static_cast<std::size_t>(size));
    }
    return wire;
  }

 private:
  bool serves() const { return reads_ == received_fields::subject::request; }

  static int on_begin(nghttp2_session* /*library*/, const nghttp2_frame* /*frame*/, void* self) {
    static_cast<peer*>(self)->reading_ = {};
    return 0;
  }

  static int on_field(nghttp2_session* /*library*/, const nghttp2_frame* /*frame*/,
                      const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                      std::size_t value_size, std::uint8_t /*flags*/, void* self) {
    auto& own = *static_cast<peer*>(self);
    own.reading_.add(text_of(name, name_size), text_of(value, value_size), own.reads_,
                     own.serves() ? max_header_bytes : no_limit);
    return 0;
  }

  static int on_frame(nghttp2_session* /*library*/, const nghttp2_frame* frame, void* self) {
    auto& own = *static_cast<peer*>(self);
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat != NGHTTP2_HCAT_HEADERS) {
      own.heads_.push_back(std::exchange(own.reading_, {}));
    }
    return 0;
  }

  received_fields::subject reads_;
  received_fields reading_;
  std::vector<received_fields> heads_;
  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> library_{nullptr,
                                                                            nghttp2_session_del};
};

net::parse_result parse(net::http_parser::subject what, std::string_view wire) {
  return net::parse_in_pieces(what, no_limit, wire, [&] { return wire.size(); });
}

void require_same_in_http1(http_request request) {
  // As the forwarding does.
  request.headers.remove_if([](const header& field) { return is_hop_by_hop(field.name); });
  const net::upstream_request call{request.method, request.target, request.headers,
                                   std::make_shared<payload>()};
  const auto wire = net::head_of(call, {}, false);
  require(wire.has_value(), "an accepted request can be sent on");
  auto parsed = parse(net::http_parser::subject::request, *wire);
  require(parsed && parsed->body.empty() && parsed->rest.empty(), "it is exactly one head");
  auto& head = parsed->head;
  require(head.method == request.method && head.target == request.target,
          "the request line is the same");
  head.headers.remove("Content-Length");
  require(head.headers.wire() == request.headers.wire(), "the request's fields are the same");
}

void try_requests(std::string_view wire) {
  peer server{received_fields::subject::request};
  server.receive(wire);
  for (auto& fields : server.heads()) {
    http_request request;
    if (!fields.take_request(request, max_header_bytes)) require_same_in_http1(std::move(request));
  }
}

/// Mutations seldom leave HPACK valid, so this encodes whatever fields the input spells.
void submit_fields(const peer& client, std::string_view spelled) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> fields;
  while (!spelled.empty()) {
    auto value = take_front(spelled, spelled.find('|'));
    take_front(spelled, 1);
    const auto name = take_front(value, value.find(' '));
    take_front(value, 1);
    fields.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  nghttp2_submit_request(client.library(), nullptr, fields.data(), fields.size(), nullptr, nullptr);
}

void try_response(std::string_view wire) {
  const auto parsed = parse(net::http_parser::subject::response_to_head, wire);
  // HTTP/2 has no 101, and eddy asks for no upgrade on behalf of its callers.
  if (!parsed || parsed->head.status == 101) return;
  const auto& head = parsed->head;
  peer client{received_fields::subject::response};
  peer server{received_fields::subject::request};
  submit_fields(client, ":method GET|:scheme http|:authority a|:path /");
  server.receive(client.output());
  const auto status = std::to_string(head.status);
  const auto fields = net::http2::field_list({{{":status", status}}, head.headers, {}}, false);
  nghttp2_submit_headers(server.library(), NGHTTP2_FLAG_NONE, 1, nullptr, fields.data(),
                         fields.size(), nullptr);
  client.receive(server.output());
  require(client.heads().size() == 1 && client.heads()[0].status == head.status,
          "a client accepts the response");
  require(equal_ignoring_case(client.heads()[0].headers.wire(), head.headers.wire()),
          "the response's fields are the same");
}

}  // namespace

void try_input(std::string_view input) {
  const peer client{received_fields::subject::response};
  const auto preface = client.output();
  try_requests(concatenate({preface, input}));
  submit_fields(client, input);
  try_requests(preface + client.output());
  try_response(input);
}

}  // namespace eddy::fuzz
