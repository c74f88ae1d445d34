#include "net/http1/upstream_call.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "net/http1/incoming_message.hpp"
#include "net/http1/outgoing_body.hpp"
#include "net/http1/tunnel.hpp"

namespace eddy::net {

result<std::string> head_of(const upstream_request& request, const origin& server, bool chunked) {
  const auto host = request.checked_host();
  if (!host) return fail(host.error());
  const bool names_host = host->has_value();
  const auto length = chunked ? std::nullopt : length_of(*request.body);
  const bool framed = length != 0U || expects_body(request.method);
  return concatenate({request.method, " ", request.target,
                      names_host ? " HTTP/1.1" : " HTTP/1.1\r\nHost: ",
                      names_host ? std::string_view{} : server.authority, "\r\n",
                      request.headers.wire(), framed ? framing_line{length}.text() : "", "\r\n"});
}

namespace {

using stage = call_failure::stage;

/// A whole body is chunked only to carry its trailers.
bool is_chunked(const upstream_request& request, const pipeline_policy& policy) {
  if (request.body->stream) return !request.body->stream->length();
  return request.may_have_trailers() && !request.trailers(policy).empty();
}

/// A connection in use by one call. Unless it returns to the pool, it closes when its last user is
/// done. That also ends an upload that nobody waits for.
struct connection_lease {
  std::shared_ptr<stream> connection;
  std::shared_ptr<idle_connections> idle;
  bool uploaded = false;
  bool uploading = true;
  /// Whether the response is complete, so that only the upload is still awaited.
  bool answered = false;
  /// Why the request's own body could not be read.
  std::optional<error> source_failure;

  connection_lease() = default;
  connection_lease(const connection_lease&) = delete;
  connection_lease& operator=(const connection_lease&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a stream that is shared can always share itself.
  ~connection_lease() {
    if (connection) connection->close();
  }

  /// Returns the connection to the pool if it is reusable. A `server_timeout` of zero means that
  /// the server takes no further request.
  void finish(duration server_timeout) {
    if (idle && server_timeout != duration{} && uploaded && connection->silent()) {
      idle->keep(std::move(connection), server_timeout);
    }
  }
};

// A failed write is not reported here. The server may have sent a response that says why it stopped
// reading.
detached upload(std::weak_ptr<connection_lease> lease,
                std::shared_ptr<const upstream_request> request, std::string head, bool chunked,
                const pipeline_policy& policy) {
  const auto idle_timeout = policy.limits.stream_timeout;
  const auto connection = lease.lock()->connection;
  const auto& body = *request->body;
  request->being_sent = true;
  const auto bytes = chunked ? std::string_view{} : body.bytes;
  const auto sent = co_await connection->write_batched(idle_timeout, head, bytes);
  tl::expected<void, pump_failure> pumped;
  if (sent != io::ok) {
    pumped = tl::unexpected{pump_failure{}};
  } else if (body.stream) {
    pumped = co_await pump(*body.stream, *connection, chunked, idle_timeout);
  }
  // The lease keeps the policy alive.
  if (pumped && chunked && !lease.expired()) {
    const auto rest = last_chunk(body.bytes, request->trailers(policy));
    const auto ended = co_await connection->write(idle_timeout, rest);
    if (ended != io::ok) pumped = tl::unexpected{pump_failure{}};
  }
  request->being_sent = false;
  const auto current = lease.lock();
  if (!current) co_return;
  current->uploading = false;
  current->uploaded = pumped.has_value();
  if (!pumped && pumped.error().source) {
    current->source_failure = pumped.error().source;
    connection->reset();
  } else if (current->answered) {
    connection->interrupt_fill();
  }
}

/// A server may respond with success first and read the body afterwards. This waits for as long as
/// the server keeps reading. Returns false if the deadline passes meanwhile.
future<bool> let_upload_finish(connection_lease& lease, const call_options& options) {
  auto& connection = *lease.connection;
  lease.answered = true;
  while (lease.uploading) {
    const auto sent = connection.bytes_sent();
    const auto status = co_await connection.fill(from_now(std::chrono::seconds{1}));
    if (status == io::ok && connection.silent()) continue;
    if (status != io::timed_out || (connection.writing() && sent == connection.bytes_sent())) break;
    if (clock::now() >= options.deadline()) co_return false;
  }
  co_return true;
}

}  // namespace

future<call_result> call_on(std::shared_ptr<stream> connection, const origin& server,
                            std::shared_ptr<const upstream_request> request, call_options options,
                            const pipeline_policy& policy, std::shared_ptr<idle_connections> idle) {
  const auto lease = make_recycled<connection_lease>();
  lease->connection = connection;
  lease->idle = std::move(idle);
  std::optional<cancellation::watch> watch;
  if (options.cancelled != nullptr) watch.emplace(*options.cancelled, [&] { connection->close(); });
  const auto local_failure = [&]() -> std::optional<call_failure> {
    if (lease->source_failure) return call_failure{*lease->source_failure, stage::own_side};
    const bool awaits_body = lease->uploading && request->body->stream && !connection->writing();
    return cancellation_of(options, awaits_body ? awaiting::upload : awaiting::server);
  };

  const bool chunked = is_chunked(*request, policy);
  auto request_head = head_of(*request, server, chunked);
  if (!request_head) {
    co_return tl::unexpected{call_failure{std::move(request_head.error()), stage::own_side}};
  }
  upload(lease, request, std::move(*request_head), chunked, policy);

  const auto subject = std::string_view{request->method} == "HEAD"
                           ? http_parser::subject::response_to_head
                           : http_parser::subject::response;
  const memory_account account{policy, options.user};
  std::shared_ptr<incoming_message> reply;
  for (;;) {
    // Allocated this late, it gets memory that is still in the CPU cache.
    if (!reply && !connection->unread().empty()) {
      reply = make_recycled<incoming_message>(connection, subject, account);
    }
    const bool response_begun = reply != nullptr;
    const auto complete = response_begun ? reply->parse_head() : false;
    if (!complete)
      co_return call_failed(fault::refused, "bad response: " + complete.error().detail);
    if (*complete) {
      const auto& head = reply->head();
      if (head.status >= 200 || head.status == 101) break;
      if (head.status != 100 && options.send_informational)
        options.send_informational(head.status, head.headers);
      reply = make_recycled<incoming_message>(connection, subject, account);
      continue;
    }
    const auto status = co_await connection->fill(options.deadline());
    if (status == io::ok && !response_begun) continue;
    // Read first, so that the deadline cannot pass between the two verdicts.
    const bool late = clock::now() >= options.deadline();
    if (auto own = local_failure()) co_return tl::unexpected{std::move(*own)};
    if (status == io::eof || status == io::broken) {
      const auto& cause = connection->failure();
      co_return call_failed(
          fault::delivery,
          "the connection ended without a response" + (cause.empty() ? "" : ": " + cause),
          response_begun || options.fresh_connection ? stage::sent : stage::stale);
    }
    if (late) co_return call_failed(fault::timeout, "no response in time");
  }

  auto& head = reply->head();
  http_response response{head.status, std::move(head.headers)};
  if (head.status == 101) {
    if (!request->upgrade || !equal_ignoring_case(response.headers.find("Upgrade").value_or(""),
                                                  *request->headers.find("Upgrade"))) {
      co_return call_failed(fault::refused, "it switched to a protocol that was not asked for");
    }
    auto body = std::make_shared<payload>();
    body->stream = std::make_shared<tunnel>(std::move(lease->connection));
    response.body = std::move(body);
    co_return response;
  }
  if (reply->finished()) response.omitted_length = head.content_length;

  auto body = co_await reply->receive_body(response.headers, options.deadline());
  if (!body) {
    if (auto own = local_failure()) co_return tl::unexpected{std::move(*own)};
    co_return tl::unexpected{call_failure{answer_failure(body.error())}};
  }
  response.body = std::move(*body);
  const auto server_timeout = head.keep_alive ? head.idle_timeout : duration{};
  if (response.body->stream) {
    reply->on_finished = [lease, server_timeout] { lease->finish(server_timeout); };
  } else {
    if (lease->uploading && response.status < 300) {
      const bool in_time = co_await let_upload_finish(*lease, options);
      if (auto own = local_failure()) co_return tl::unexpected{std::move(*own)};
      if (!in_time) co_return call_failed(fault::timeout, "the upload did not end in time");
    }
    connection->release_consumed();
    lease->finish(server_timeout);
  }
  co_return response;
}

}  // namespace eddy::net
