#include "plugins/lib/s3/blocking_client.hpp"

#include "core/async/backoff.hpp"
#include "core/async/pause.hpp"
#include "core/base/text.hpp"
#include "net/loop/event_loop.hpp"

namespace eddy::s3 {
namespace {

constexpr std::chrono::minutes transfer_timeout{2};
constexpr int transfer_attempts = 3;

detached transfer(net::event_loop& loop, const bucket_access& bucket, const request& asked,
                  const cancellation& cancelled, result<response>& answer) {
  pipeline_policy policy;
  policy.limits.max_body_bytes = policy.limits.max_buffered_bytes = std::size_t{1} << 30U;
  client own{loop, bucket, policy};

  backoff gaps{std::chrono::milliseconds{100}, std::chrono::seconds{1}};
  for (int attempts = 1;; ++attempts) {
    auto sending = own.send(asked, transfer_timeout, &cancelled);
    answer = co_await sending;
    if (answer || answer.error().permanent() || cancelled.fired() || attempts == transfer_attempts)
      break;
    auto sleeping = sleep(loop, gaps.next());
    co_await sleeping;
  }
  loop.stop();
}

}  // namespace

result<response> blocking_client::send(const request& asked) const {
  net::thread_pool helper{1};
  net::event_loop loop{helper, helper};
  result<response> answer;
  // Not in the transfer's frame, since firing it ends the transfer.
  cancellation cancelled;
  net::timer watch{loop, [&] {
                     if (stopped_) return cancelled.fire();
                     watch.set(from_now(cancellation_latency));
                   }};
  loop.post([&] {
    watch.set(clock::now());
    transfer(loop, bucket_, asked, cancelled, answer);
  });
  loop.run();
  helper.join();
  return answer;
}

result<std::vector<listed_object>> blocking_client::list(const std::string& prefix,
                                                         std::string_view after) const {
  const named_values query{{"list-type", "2"}, {"prefix", prefix}, {"delimiter", "/"}};
  request asked{.method = "GET", .query = query};
  if (!after.empty()) asked.query.emplace_back("start-after", concatenate({prefix, after}));
  std::vector<listed_object> all;
  for (;;) {
    auto page = send(asked).and_then([](const response& got) { return listing::parse(got.body); });
    if (!page) return fail(std::move(page.error()));
    std::ranges::move(page->objects, std::back_inserter(all));
    if (page->continuation_token.empty()) return all;
    asked.query = query;
    asked.query.emplace_back("continuation-token", std::move(page->continuation_token));
  }
}

}  // namespace eddy::s3
