#include "net/http2/upstream_stream.hpp"

#include <utility>

#include <fmt/format.h>

#include "core/http/grpc.hpp"
#include "net/http/framing.hpp"

namespace eddy::net::http2 {
namespace {

constexpr std::size_t max_informational = 16;

}  // namespace

upstream_stream::upstream_stream(scheduler& loop, std::shared_ptr<const pipeline_policy> policy,
                                 budget_user user, std::shared_ptr<const upstream_request> request)
    : stream_base{loop, {*policy, user}, false},
      policy_{std::move(policy)},
      request_{std::move(request)},
      progress_{loop},
      is_grpc_{grpc::is_content_type(request_->body->content_type)} {
  out_.start(request_->body);
  out_.keep_for_resending(in_.account());
}

result<void> upstream_stream::send(client_session& connection, const origin& server) {
  const auto& request = *request_;
  const auto host = request.checked_host();
  if (!host) return fail(host.error());
  const auto length = length_of(*request.body);
  const bool has_body = length != 0U || request.may_have_trailers();
  const fmt::format_int digits{length.value_or(0)};
  const bool declares_length = length && !is_grpc_ && (has_body || expects_body(request.method));
  const auto authority = host->value_or("");
  connection.send_request(
      *this,
      {{{":method", request.method},
        {":scheme", server.secure ? "https" : "http"},
        {":authority", authority.empty() ? server.authority : authority},
        {":path", request.target}},
       request.headers,
       {{"content-length", declares_length ? std::string_view{digits.data(), digits.size()} : ""},
        {"te", is_grpc_ ? "trailers" : ""}}},
      has_body);
  request.being_sent = true;
  if (has_body) pull();
  return {};
}

bool upstream_stream::on_head() {
  if (head_.status >= 200 || head_.size > policy_->limits.max_header_bytes) {
    out_.stop_keeping();
    return true;
  }
  auto early = std::exchange(head_, {});
  if (early.status != 100 && informational_.size() < max_informational) {
    informational_.push_back(std::move(early));
  }
  return false;
}

void upstream_stream::on_event() {
  if (!is_open()) request_->being_sent = false;
  if (!is_open() && head_done_) out_.stop();
  progress_.signal();
}

void upstream_stream::abandon_body() {
  reset(error_code::cancel);
  in_.discard();
}

bool upstream_stream::rewind_if_refused() {
  if (head_done_ || closed_with_ != error_code::refused_stream || !out_.rewind()) return false;
  sent_all_ = false;
  head_ = {};
  return true;
}

future<bool> upstream_stream::has_more_time(const call_options& options) {
  if (clock::now() < options.deadline()) co_return true;
  // While a gRPC caller has more to send, its own handler decides when the time is up.
  if (!is_grpc_ || !out_.reading() || options.cancelled == nullptr) co_return false;
  const bool resumed = co_await progress_.wait(from_now(std::chrono::milliseconds{100}));
  co_return resumed || clock::now() < options.deadline();
}

std::optional<call_failure> upstream_stream::local_failure(const call_options& options) const {
  if (out_.failure()) return call_failure{*out_.failure(), call_failure::stage::own_side};
  if (!out_.reading()) return cancellation_of(options);
  return cancellation_of(options, is_grpc_ ? awaiting::grpc_message : awaiting::upload);
}

call_failure upstream_stream::no_response(const client_session& connection, bool reused) const {
  using enum call_failure::stage;
  if (!malformed_.empty()) return {{fault::refused, "bad response: " + malformed_}};
  if (closed_with_ == error_code::refused_stream) {
    return {{fault::delivery, "the server refused the stream"}};
  }
  if (closed_with_) {
    return {{fault::delivery, fmt::format("the server reset the stream, with error code {}",
                                          static_cast<std::uint32_t>(*closed_with_))}};
  }
  if (!connection.has_settings()) return {{fault::delivery, "the server did not answer in HTTP/2"}};
  const auto& cause = connection.failure();
  return {{fault::delivery,
           "the connection ended without a response" + (cause.empty() ? "" : ": " + cause)},
          reused ? stale : sent};
}

future<call_result> upstream_stream::call(client_session& connection, const origin& server,
                                          const call_options& options) {
  const bool reused = connection.has_settings() && !options.fresh_connection;
  const auto reads_before = connection.reads();
  if (auto sent = send(connection, server); !sent) {
    co_return tl::unexpected{call_failure{std::move(sent.error()), call_failure::stage::own_side}};
  }
  std::optional<cancellation::watch> watch;
  if (options.cancelled != nullptr) {
    watch.emplace(*options.cancelled, [this] { reset(error_code::cancel); });
  }

  bool in_time = true;
  // `session_` is set until the stream's closing has been dispatched.
  while (in_time && !head_done_ && session_) {
    in_time = co_await progress_.wait(options.deadline());
    if (!in_time) in_time = co_await has_more_time(options);
    for (const auto& early : std::exchange(informational_, {})) {
      if (options.send_informational) options.send_informational(early.status, early.headers);
    }
  }
  if (head_done_) {
    auto response = co_await read_response(options);
    if (!response) abandon_body();
    co_return response;
  }

  auto failure = local_failure(options);
  reset(error_code::cancel);
  if (!failure && !in_time) failure = call_failure{{fault::timeout, "no response in time"}};
  if (!failure) co_return tl::unexpected{no_response(connection, reused)};
  // A connection that has been silent for a whole call may be dead, and would fail every later one.
  if (failure->cause.kind == fault::timeout && connection.reads() == reads_before) {
    connection.retire();
  }
  co_return tl::unexpected{std::move(*failure)};
}

future<call_result> upstream_stream::read_response(const call_options& options) {
  if (const auto limit = policy_->limits.max_header_bytes; head_.size > limit) {
    co_return call_failed(
        fault::refused,
        fmt::format("bad response: the header is larger than limits.max_header_bytes ({} bytes)",
                    limit));
  }
  http_response response{head_.status, std::move(head_.headers)};
  auto body = co_await in_.receive_body(response.headers, options.deadline());
  if (!body) {
    if (auto own = local_failure(options)) co_return tl::unexpected{std::move(*own)};
    co_return tl::unexpected{call_failure{answer_failure(body.error())}};
  }
  response.body = std::move(*body);
  if (response.body->stream) co_return response;
  if (response.body->bytes.empty()) response.omitted_length = head_.content_length;

  // A server may respond with success first and read the body afterwards. A gRPC status is final.
  while (is_open() && !sent_all_ && response.status < 300 && !is_grpc_) {
    const bool happened = co_await progress_.wait(options.deadline());
    const bool in_time = happened || clock::now() < options.deadline();
    if (auto own = local_failure(options)) co_return tl::unexpected{std::move(*own)};
    if (!in_time) co_return call_failed(fault::timeout, "the upload did not end in time");
  }
  abandon_body();
  co_return response;
}

}  // namespace eddy::net::http2
