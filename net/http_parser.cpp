#include "net/http_parser.hpp"

#include <utility>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

#include "core/recycled.hpp"
#include "core/text.hpp"

namespace eddy::net {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

/// What the request and the response parser have in common, which Beast makes two types.
class http_parser::machine : public recycled {
 public:
  explicit machine(std::size_t limit) : max_header_bytes{limit} {}
  machine(const machine&) = delete;
  machine& operator=(const machine&) = delete;
  virtual ~machine() = default;

  virtual std::size_t feed(std::string_view input, error_code& failure) = 0;
  virtual void feed_end(error_code& failure) = 0;

  message_head head;
  std::size_t max_header_bytes;
  std::size_t header_bytes = 0;
  std::uint64_t body_bytes = 0;
  bool awaits_status_line = false;
  bool line_done = false;
  bool head_done = false;
  bool done = false;
  std::string_view piece;
  /// What Beast accepts and a gateway must not.
  std::optional<protocol_error> refusal;
};

namespace {

template <bool is_request>
class beast_machine final : public http_parser::machine, http::basic_parser<is_request> {
 public:
  beast_machine(std::size_t limit, bool bodiless) : machine{limit} {
    this->header_limit(static_cast<std::uint32_t>(limit));
    this->body_limit(boost::none);
    this->skip(bodiless);
    awaits_status_line = !is_request;
  }

  std::size_t feed(std::string_view input, error_code& failure) override {
    return this->put(boost::asio::const_buffer{input.data(), input.size()}, failure);
  }

  void feed_end(error_code& failure) override { this->put_eof(failure); }

 private:
  void on_request_impl(http::verb, string_view method, string_view target, int version,
                       error_code&) override {
    head.method = method;
    head.target = target;
    on_line(version);
  }

  void on_response_impl(int status, string_view, int version, error_code&) override {
    head.status = static_cast<unsigned>(status);
    if (status < 100) refusal = protocol_error{400, "the status is below 100"};
    on_line(version);
  }

  void on_line(int version) {
    head.http_1_0 = version == 10;
    line_done = true;
  }

  void on_field_impl(http::field known, string_view name, string_view content,
                     error_code&) override {
    // Trailers come after the head has been checked, so they must not join it.
    if (head_done) return;
    if (known == http::field::transfer_encoding) check_coding(content);
    if constexpr (is_request) {
      if (known == http::field::expect) check_expectation(content);
    } else if (head.status != 101) {
      if (known == http::field::connection && !equal_ignoring_case(content, "keep-alive") &&
          !equal_ignoring_case(content, "close")) {
        names_options_ = true;
      } else if (is_hop_by_hop(name)) {
        return;
      }
    }
    head.headers.add_trusted(name, content);
  }

  void check_coding(std::string_view codings) {
    const auto list = split_list(codings, ',');
    if (head.http_1_0 || list.empty() || !equal_ignoring_case(list.back(), "chunked")) {
      refusal = protocol_error{400, "Transfer-Encoding must be chunked, on HTTP/1.1"};
    } else if (list.size() > 1) {
      refusal = protocol_error{501, "the only transfer coding is chunked"};
    }
  }

  void check_expectation(std::string_view expectation) {
    if (head.http_1_0) return;
    head.expects_continue = equal_ignoring_case(expectation, "100-continue");
    if (!head.expects_continue) refusal = protocol_error{417, "only 100-continue can be expected"};
  }

  void on_header_impl(error_code&) override {
    head_done = true;
    if (const auto length = this->content_length()) head.content_length = *length;
    head.keep_alive = this->keep_alive();
    head.upgrade = this->upgrade();
    if (names_options_) {
      head.headers.remove_connection_options();
      head.headers.remove("Connection");
    }
  }

  std::size_t on_body_impl(string_view bytes, error_code&) override {
    piece = bytes;
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, string_view bytes, error_code& failure) override {
    return on_body_impl(bytes, failure);
  }

  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override { done = true; }

  bool names_options_ = false;
};

tl::unexpected<protocol_error> too_long(unsigned status, const char* what, std::size_t limit) {
  return tl::unexpected{protocol_error{
      status, fmt::format("{} is larger than limits.max_header_bytes ({} bytes)", what, limit)}};
}

tl::unexpected<protocol_error> malformed(const error_code& failure) {
  return tl::unexpected{protocol_error{400, "malformed HTTP: " + failure.message()}};
}

}  // namespace

http_parser::http_parser(subject what, std::size_t max_header_bytes) {
  if (what == subject::request) {
    machine_ = std::make_unique<beast_machine<true>>(max_header_bytes, false);
  } else {
    machine_ =
        std::make_unique<beast_machine<false>>(max_header_bytes, what == subject::response_to_head);
  }
}

http_parser::~http_parser() = default;

tl::expected<bool, protocol_error> http_parser::read_head(std::string_view& input) {
  auto& state = *machine_;
  error_code failure;
  if (state.awaits_status_line) {
    constexpr auto bare = std::string_view{"HTTP/1.1 200"}.size();
    if (input.size() < bare + 2) return false;
    state.awaits_status_line = false;
    // Beast insists on the space before the reason, which some servers leave out along with it.
    if (input.substr(bare, 2) == "\r\n") {
      state.feed(std::string{input.substr(0, bare)} + " \r\n", failure);
      if (failure != http::error::need_more) return malformed(failure);
      input.remove_prefix(bare + 2);
    }
  }
  const auto used = state.feed(input, failure);
  input.remove_prefix(used);
  state.header_bytes += used;
  const auto seen = state.header_bytes + (failure == http::error::need_more ? input.size() : 0);
  if (failure == http::error::header_limit || seen > state.max_header_bytes) {
    // Once Beast has had to wait for more, it reads on only when the whole head is there.
    const bool line_fits = state.line_done || input.find('\n') < state.max_header_bytes;
    return line_fits ? too_long(431, "the header", state.max_header_bytes)
                     : too_long(414, "the request line", state.max_header_bytes);
  }
  if (failure && failure != http::error::need_more) return malformed(failure);
  if (state.refusal) return tl::unexpected{*state.refusal};
  return state.head_done;
}

message_head& http_parser::head() { return machine_->head; }

const message_head& http_parser::head() const { return machine_->head; }

tl::expected<std::string_view, protocol_error> http_parser::read_body(std::string_view& input) {
  auto& state = *machine_;
  if (const auto left = body_left(); left != 0) {
    const auto piece = input.substr(0, left);
    input.remove_prefix(piece.size());
    skip_body(piece.size());
    return piece;
  }
  while (!state.done && !input.empty() && state.piece.empty()) {
    error_code failure;
    const auto used = state.feed(input, failure);
    const auto framing =
        failure == http::error::need_more ? input.size() : used - state.piece.size();
    input.remove_prefix(used);
    if (framing > state.max_header_bytes) {
      return too_long(431, "a chunk line or the trailer", state.max_header_bytes);
    }
    if (failure == http::error::need_more) break;
    if (failure) return malformed(failure);
  }
  return std::exchange(state.piece, {});
}

std::uint64_t http_parser::body_left() const {
  return done() ? 0 : head().content_length.value_or(machine_->body_bytes) - machine_->body_bytes;
}

void http_parser::skip_body(std::size_t bytes) {
  machine_->body_bytes += bytes;
  machine_->done |= machine_->body_bytes == head().content_length;
}

bool http_parser::end_input() {
  error_code failure;
  if (!done()) machine_->feed_end(failure);
  return done();
}

bool http_parser::done() const { return machine_->done; }

std::string_view reason_phrase(unsigned status) {
  const auto known = http::int_to_status(status);
  return known == http::status::unknown ? "Unknown" : http::obsolete_reason(known);
}

}  // namespace eddy::net
