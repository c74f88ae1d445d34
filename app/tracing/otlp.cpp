#include "app/tracing/otlp.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "formats/varint.hpp"

namespace eddy::app::otlp {
namespace {

using namespace std::string_view_literals;
using observe::step_kind;

enum wire_type : std::uint8_t { wire_varint = 0, wire_fixed64 = 1, wire_sized = 2 };

enum span_field : std::uint8_t {
  span_trace_id = 1,
  span_id = 2,
  span_trace_state = 3,
  span_parent_id = 4,
  span_name = 5,
  span_kind = 6,
  span_start = 7,
  span_end = 8,
  span_attribute = 9,
  span_status = 15,
};

enum class role : std::uint8_t { internal = 1, server, client, producer, consumer };

/// Writes the fields of one Protobuf message.
struct message_writer {
  std::string bytes;

  void tag(unsigned field, wire_type type) { formats::append_varint(bytes, field << 3U | type); }

  message_writer& number(unsigned field, std::uint64_t content) {
    tag(field, wire_varint);
    formats::append_varint(bytes, content);
    return *this;
  }

  message_writer& sized(unsigned field, std::string_view content) {
    tag(field, wire_sized);
    formats::append_varint(bytes, content.size());
    bytes += content;
    return *this;
  }

  /// A collector refuses a whole batch for one string that is not UTF-8.
  message_writer& text(unsigned field, std::string_view content) {
    constexpr std::size_t longest = 1024;
    content = content.substr(0, longest);
    return is_utf8(content) ? sized(field, content) : sized(field, percent_encode(content, " /:"));
  }

  void time(unsigned field, std::chrono::system_clock::time_point moment) {
    tag(field, wire_fixed64);
    const auto count = static_cast<std::uint64_t>(duration{moment.time_since_epoch()}.count());
    for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(count >> shift);
  }

  void id(unsigned field, std::initializer_list<std::uint64_t> parts) {
    tag(field, wire_sized);
    formats::append_varint(bytes, 8 * parts.size());
    for (const auto part : parts) {
      for (unsigned left = 64; left != 0; left -= 8) bytes += static_cast<char>(part >> (left - 8));
    }
  }

  /// Writes a `KeyValue`. `content` is text or an integer.
  void attribute(unsigned field, std::string_view name, const value& content) {
    message_writer any;
    if (content.is_text()) {
      any.text(1, content.text());
    } else {
      any.number(3, static_cast<std::uint64_t>(content.as_integer()));
    }
    sized(field, message_writer{}.text(1, name).sized(2, any.bytes).bytes);
  }
};

struct span {
  std::string name;
  role kind = role::internal;
  observe::attribute_list attributes;
  /// Empty unless the span failed.
  std::string error_type;

  void add(std::string_view key, value content) {
    attributes.emplace_back(key, std::move(content));
  }

  /// Returns null if there is no such attribute.
  value find(std::string_view key) const {
    const auto found =
        std::ranges::find(attributes, key, [](const auto& one) { return one.first; });
    return found != attributes.end() ? found->second : value{};
  }
};

std::string_view name_of(fault kind) {
  constexpr std::array names{"invalid"sv, "too_large"sv, "too_slow"sv,    "processing"sv,
                             "refused"sv, "delivery"sv,  "unavailable"sv, "timeout"sv};
  return names.at(static_cast<std::size_t>(kind));
}

/// Names the span by its method. A caller's own methods must not make ever more span names.
void name_by_method(std::string_view method, span& out) {
  constexpr std::array known{"GET"sv,     "HEAD"sv,    "POST"sv,  "PUT"sv,  "DELETE"sv,
                             "CONNECT"sv, "OPTIONS"sv, "TRACE"sv, "PATCH"sv};
  const bool is_known = std::ranges::find(known, method) != known.end();
  out.name = is_known ? method : "HTTP";
  std::erase_if(out.attributes, [](const auto& one) { return one.first == "http.request.method"; });
  out.add("http.request.method", is_known ? method : "_OTHER");
  if (!is_known) out.add("http.request.method_original", method);
}

void describe_grpc_call(const http_request& request, span& out) {
  out.add("rpc.system", "grpc");
  if (const auto parts = split_list(request.path, '/'); parts.size() == 2) {
    out.name = concatenate({parts[0], "/", parts[1]});
    out.add("rpc.service", parts[0]);
    out.add("rpc.method", parts[1]);
  }
  // UNKNOWN, DEADLINE_EXCEEDED, UNIMPLEMENTED, INTERNAL, UNAVAILABLE and DATA_LOSS.
  constexpr std::array servers_fault{2, 4, 12, 13, 14, 15};
  const auto status = out.find("rpc.grpc.status_code");
  if (!status.is_null() && std::ranges::count(servers_fault, status.as_integer()) != 0) {
    out.error_type = std::to_string(status.as_integer());
  }
}

void describe_request(const http_request& request, const credential_names& credentials, span& out) {
  out.kind = role::server;
  name_by_method(request.method, out);
  if (const auto route = out.find("http.route"); !route.text().empty()) {
    out.name.append(" ").append(route.text());
  }
  out.add("url.scheme", request.tls ? "https" : "http");
  const auto* version = request.http_1_0 ? "1.0" : "1.1";
  out.add("network.protocol.version", request.http_2 ? "2" : version);
  if (!request.remote_ip.empty()) out.add("client.address", request.remote_ip);
  if (const auto host = request.headers.find("Host")) {
    const auto colon = host->ends_with(']') ? std::string_view::npos : host->rfind(':');
    out.add("server.address", host->substr(0, colon));
  }
  if (const auto agent = request.headers.find("User-Agent")) out.add("user_agent.original", *agent);
  if (credentials.found_in(request.path_params)) return;
  out.add("url.path", request.path);
  if (request.grpc) describe_grpc_call(request, out);
}

void describe_component(const observe::step& one, span& out) {
  const auto& node = one.node;
  out.name = node.label.empty() ? node.type : node.label;
  // A stage that a field makes, such as `batching`, has no type.
  if (out.name.empty()) out.name = node.path.substr(node.path.rfind('.') + 1);
  if (one.kind == step_kind::input) out.kind = role::consumer;
  if (const auto operation = out.find("messaging.operation.name"); !operation.is_null()) {
    const auto topic = out.find("messaging.destination.name");
    out.name = concatenate({operation.text(), topic.is_null() ? "" : " ", topic.text()});
    if (one.kind == step_kind::output) out.kind = role::producer;
  }
  if (one.kind != step_kind::input) out.add("eddy.messages.in", one.before.count);
  if (one.kind != step_kind::output) out.add("eddy.messages.out", one.after.count);
}

span describe(const observe::recording& finished, const observe::step& one, const error* failure) {
  span out{.attributes = one.attributes};
  for (auto& [key, content] : out.attributes) {
    if (content.is_text()) content = finished.pipeline->secrets->redact_traffic(content.text());
  }
  if (failure != nullptr) out.error_type = name_of(failure->kind);
  if (one.kind == step_kind::upstream) {
    out.kind = role::client;
    const auto method = out.find("http.request.method");
    name_by_method(method.text(), out);
    if (one.status >= 400) out.error_type = std::to_string(one.status);
  } else if (one.kind == step_kind::input && finished.from == sender::caller && finished.request) {
    // A 4xx is the caller's failure, and not the server's.
    if (one.status >= 400) out.error_type = one.status >= 500 ? std::to_string(one.status) : "";
    describe_request(*finished.request, finished.pipeline->credentials, out);
  } else {
    describe_component(one, out);
  }
  if (one.status != 0) out.add("http.response.status_code", one.status);
  if (!out.error_type.empty()) out.add("error.type", out.error_type);
  if (one.kind != step_kind::upstream && !one.node.path.empty()) {
    if (!one.node.type.empty()) out.add("eddy.component.type", one.node.type);
    out.add("eddy.component.path", one.node.path);
  }
  if (one.kind == step_kind::input) {
    out.add("eddy.pipeline", finished.pipeline->name);
    out.add("eddy.request_id", finished.id.text());
    if (finished.dropped_steps != 0) out.add("eddy.dropped_spans", finished.dropped_steps);
  }
  return out;
}

std::string encode(const observe::recording& finished, const observe::step& one) {
  const auto* failure = one.failure ? &*one.failure : one.raised.get();
  const auto described = describe(finished, one, failure);
  const auto& trace = finished.trace;
  const auto parent =
      one.kind == step_kind::input ? finished.parent_span : finished.steps[one.parent].span;
  const auto start = finished.started_at + (one.start - finished.steps.front().start);

  constexpr std::size_t usual_size = 640;
  message_writer out;
  out.bytes.reserve(usual_size);
  out.id(span_trace_id, {trace.trace_high, trace.trace_low});
  out.id(span_id, {one.span});
  if (trace.state) out.text(span_trace_state, *trace.state);
  if (parent != 0) out.id(span_parent_id, {parent});
  out.text(span_name, described.name).number(span_kind, static_cast<unsigned>(described.kind));
  out.time(span_start, start);
  out.time(span_end, start + one.took);
  for (const auto& [key, content] : described.attributes)
    out.attribute(span_attribute, key, content);
  if (!described.error_type.empty()) {
    constexpr unsigned error_code = 2;
    message_writer status;
    if (failure != nullptr)
      status.text(2, finished.pipeline->secrets->redact_traffic(failure->summary));
    out.sized(span_status, status.number(3, error_code).bytes);
  }
  return std::move(message_writer{}.sized(2, out.bytes).bytes);
}

}  // namespace

std::vector<std::string> spans_of(const observe::recording& finished) {
  std::vector<std::string> spans;
  spans.reserve(finished.steps.size());
  for (const auto& one : finished.steps) {
    // A step that never ended, as after an exception, has no times.
    if (one.start != instant{}) spans.push_back(encode(finished, one));
  }
  return spans;
}

std::string export_request(const named_values& resource, std::string_view spans) {
  message_writer attributes;
  for (const auto& [name, text] : resource) attributes.attribute(1, name, text);
  message_writer scope_spans;
  scope_spans.sized(1, message_writer{}.text(1, "eddy").text(2, EDDY_VERSION).bytes).bytes += spans;
  message_writer resource_spans;
  resource_spans.sized(1, attributes.bytes).sized(2, scope_spans.bytes);
  return std::move(message_writer{}.sized(1, resource_spans.bytes).bytes);
}

std::size_t rejected_spans(std::string_view response) {
  // `rejected_spans` is the first field of `partial_success`, the response's only field.
  const auto takes_first_field = [&](wire_type type) {
    return formats::take_varint(response) == (1U << 3U | type);
  };
  const bool found = takes_first_field(wire_sized) && formats::take_varint(response) &&
                     takes_first_field(wire_varint);
  return found ? formats::take_varint(response).value_or(0) : 0;
}

}  // namespace eddy::app::otlp
