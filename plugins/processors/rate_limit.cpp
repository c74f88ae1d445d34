#include "core/plugin/rate_limit.hpp"

#include <limits>

#include "core/async/semaphore.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::processors {
namespace {

struct rate_limit_processor final : plugin::processor {
  plugin::rate_limit_ref limit;

  static void describe(plugin::spec<rate_limit_processor>& spec) {
    spec.name("rate_limit")
        .summary(
            "Holds each message until a rate limit allows it, first come, first served. To answer "
            "429 instead, set `rate_limit` on the input.");
    spec.field("resource", &rate_limit_processor::limit, "A label in `rate_limit_resources`.")
        .required();
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }

  plugin::processor_traits traits() const override { return {.waits = true, .per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      auto permit = waiters->try_acquire();
      if (!permit) permit = co_await waiters->acquire(here.loop);
      for (bool refused = false;; refused = true) {
        // An abandoned message does not use up any of the limit.
        if (job.origin->abandoned()) co_return fail(abandoned_error(*job.origin));
        auto counting = limit->take({}, here.loop);
        // Until a message is refused, the next one need not wait for its round trip to a server.
        if (!refused && !counting.ready()) permit.reset();
        const auto counted = co_await counting;
        if (counted.allowed) break;
        const auto due = from_now(counted.reset);
        if (!permit) permit = co_await waiters->acquire(here.loop);
        auto paused =
            co_await pause(here.loop, std::max(due - clock::now(), duration{}), *job.origin);
        if (!paused) co_return paused;
      }
    }
    co_return result<void>{};
  }

  /// Only the first waiter polls the limit, which avoids starvation and a thundering herd.
  std::shared_ptr<semaphore> waiters =
      std::make_shared<semaphore>(1, std::numeric_limits<std::uint32_t>::max());
};

}  // namespace

void add_rate_limit(plugin::registry& registry) { registry.add<rate_limit_processor>(); }

}  // namespace eddy::processors
