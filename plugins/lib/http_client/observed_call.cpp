#include "plugins/lib/http_client/observed_call.hpp"

#include "core/base/text.hpp"
#include "core/message/upstream_usage.hpp"

namespace eddy::http {
namespace {

/// The path and the query are left out. A webhook's URL is itself a credential.
observe::attribute_list attempt_attributes(const net::origin& server, std::string_view method,
                                           std::uint32_t earlier_attempts) {
  observe::attribute_list all{
      {"http.request.method", method},
      {"server.address", server.address.host},
      {"server.port", server.address.port},
      {"url.full", (server.secure ? "https://" : "http://") + server.authority}};
  if (!server.peer.empty()) all.emplace_back("eddy.upstream.peer", server.peer);
  if (earlier_attempts != 0) all.emplace_back("http.request.resend_count", earlier_attempts);
  return all;
}

void set_trace_headers(const trace_context& context, header_block& headers) {
  headers.remove_if([](const header& field) {
    return equal_ignoring_case(field.name, "traceparent") ||
           equal_ignoring_case(field.name, "tracestate");
  });
  headers.add_trusted("traceparent", context.traceparent());
  if (context.state) headers.add("tracestate", *context.state);
}

}  // namespace

void observed_call::begin(const net::origin& server, net::upstream_request& request) {
  if (origin_.upstream) {
    origin_.upstream->begin_attempt(server.peer.empty() ? server.authority : server.peer);
  }
  if (const auto& recorder = origin_.recorder) {
    step_ = std::make_unique<observe::recorder::open_step>(
        recorder->begin(observe::step_kind::upstream, caller_, parent_, {}));
    step_->content.server = server.text();
    step_->content.attributes = attempt_attributes(server, request.method, attempts_++);
  }
  if (!propagates_) return;
  auto context = origin_.trace;
  if (context.sampled && step_ && step_->position) context.span = step_->content.span;
  set_trace_headers(context, request.headers);
}

void observed_call::end(const net::call_result& received) {
  if (origin_.upstream) origin_.upstream->end_attempt();
  if (!step_) return;
  const auto ended = std::move(step_);
  if (received) ended->content.status = received->status;
  origin_.recorder->end(std::move(*ended), {}, received ? nullptr : &received.error().cause,
                        nullptr);
}

}  // namespace eddy::http
