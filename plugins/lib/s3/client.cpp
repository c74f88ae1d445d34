#include "plugins/lib/s3/client.hpp"

#include "core/encoding/percent.hpp"
#include "core/message/body_stream.hpp"

namespace eddy::s3 {
namespace {

constexpr std::chrono::seconds connect_timeout{5};
/// AWS closes a connection that has been idle for some seconds more.
constexpr std::chrono::seconds idle_timeout{15};

struct signed_call {
  scheduler* loop;
  std::weak_ptr<net::http_pool> pool;
  std::shared_ptr<const pipeline_policy> policy;
  net::origin server;
  std::shared_ptr<const net::upstream_request> request;
  instant deadline;
  const cancellation* cancelled;
};

/// Whatever kept a response from arriving, the message is not at fault.
tl::unexpected<error> no_response(const error& cause, bool outage) {
  error made{std::max(cause.kind, fault::delivery), "S3: " + cause.summary};
  made.outage = outage;
  return fail(std::move(made));
}

future<net::call_result> attempt(const signed_call& call, bool fresh_connection) {
  return call.pool.lock()->call(call.server, call.request,
                                {.deadline = [due = call.deadline] { return due; },
                                 .connect_by = from_now(connect_timeout),
                                 .cancelled = call.cancelled,
                                 .fresh_connection = fresh_connection});
}

future<result<response>> perform(signed_call call) {
  using stage = net::call_failure::stage;
  auto calling = attempt(call, false);
  auto head = co_await calling;
  if (!head && head.error().when == stage::stale && !call.pool.expired()) {
    auto calling_again = attempt(call, true);
    head = co_await calling_again;
  }
  if (!head) co_return no_response(head.error().cause, head.error().when != stage::own_side);
  auto collecting = collect_answer(head->body, *call.policy, *call.loop, call.deadline);
  const auto body = co_await collecting;
  if (!body) co_return no_response(body.error(), false);
  response whole{head->status, std::move(head->headers), (*body)->bytes};
  if (auto cause = failure_of(whole, call.request->method)) co_return fail(std::move(*cause));
  co_return whole;
}

}  // namespace

client::client(scheduler& loop, bucket_access bucket, const pipeline_policy& policy)
    : loop_{&loop},
      bucket_{std::move(bucket)},
      signer_{bucket_.key, bucket_.region},
      policy_{std::make_shared<const pipeline_policy>(policy)},
      pool_{std::make_shared<net::http_pool>(loop, bucket_.tls, policy, idle_timeout,
                                             std::vector<std::string>{}, /*offers_http2=*/false)} {}

future<result<response>> client::send(const request& asked, duration timeout,
                                      const cancellation* cancelled) {
  auto target = bucket_.root;
  if (target.empty() || !asked.key.empty()) target += "/" + percent_encode(asked.key, "/");
  if (!asked.query.empty()) target += "?" + canonical_query(asked.query);
  auto sent = std::make_shared<net::upstream_request>(asked.method, std::move(target),
                                                      asked.headers, asked.body);
  sent->headers.add("Host", bucket_.server.authority);
  signer_.sign(*sent, asked.body_sha256, unix_milliseconds() / 1000);
  return perform(
      {loop_, pool_, policy_, bucket_.server, std::move(sent), from_now(timeout), cancelled});
}

}  // namespace eddy::s3
