#include "actors/stage_actor.hpp"

#include <deque>
#include <unordered_map>

#include "actors/correlator.hpp"
#include "actors/runtime/shard.hpp"
#include "actors/unopened.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/hosted_processor.hpp"
#include "core/runtime/retry_scheduler.hpp"

namespace eddy::actors {
namespace {

/// Returns the error that a service's temporary failure left in any batch of `job`, or null.
const error* service_error_in(const delivery& job) {
  const auto* found = service_error(job.messages);
  for (const auto& later : job.extra_batches) {
    if (found == nullptr) found = service_error(later);
  }
  return found;
}

class stage_actor final : public shard_actor {
 public:
  stage_actor(caf::actor_config& config, shard* home, placement where, plugin::processor_plan plan,
              caf::actor next)
      : shard_actor{config, home},
        where_{std::move(where)},
        plan_{std::move(plan)},
        next_{std::move(next)} {}

  caf::behavior make_behavior() override {
    const bool opened = where_.open(plan_.id, [this] {
      calls_services_ = processor_.emplace(plan_, loop(), *where_.pipeline).may_wait();
    });
    if (!opened) return unopened(*this);
    return {[this](deliver& request) {
              receive(std::move(request));
              return handled{};
            },
            [this](delivered& reply) { return correlator_.complete(reply); },
            [this](actors::flush signal) { pass_on(signal); }, [this](stop) { quit(); }};
  }

  void on_exit() override {
    processor_.reset();
    next_ = nullptr;
  }

 private:
  void receive(deliver&& request) {
    if (request.job.origin->from != eddy::sender::source) {
      std::ignore = run(std::move(request));
      return;
    }
    const auto number = request.job.origin->lane;
    auto& lane = lanes_[number];
    lane.push_back(std::move(request));
    if (lane.size() == 1) run_in_order(number, lane);
  }

  detached run_in_order(std::uint64_t number, std::deque<deliver>& lane) {
    while (!lane.empty()) {
      auto& next = lane.front();
      auto running =
          retries_here(next.job) ? run_with_retries(std::move(next)) : run(std::move(next));
      co_await running;
      lane.pop_front();
    }
    lanes_.erase(number);
    if (const auto held = std::exchange(held_flush_, std::nullopt)) pass_on(*held);
  }

  /// Holds a flush back while deliveries are queued, since it must not overtake them.
  void pass_on(actors::flush signal) {
    signal.last |= held_flush_ && held_flush_->last;
    if (lanes_.empty()) return tell(next_, signal);
    held_flush_ = signal;
  }

  future<void> run(deliver request) {
    auto& job = request.job;
    if (job.origin->revoked()) co_return send_outcome(request.id, outcome::failed(revoked_error()));
    processor_->trace(job);
    auto processed = co_await processor_->process(job);
    conclude(std::move(request), std::move(processed));
  }

  bool retries_here(const delivery& job) const {
    return calls_services_ && job.origin->on_failure.retries && !job.origin->revoked() &&
           service_error_in(job) == nullptr && clock::now() >= errors_handled_until_;
  }

  /// Like `run`, but outlasts an outage of the processor's service. The lane waits meanwhile, so
  /// that its order is kept and the service gets one call at a time.
  future<void> run_with_retries(deliver request) {
    auto& job = request.job;
    processor_->trace(job);
    const auto original = job;
    auto own = retries_.issue(*job.origin);
    if (const auto* down = blocker_of(job)) {
      auto waiting = retries_.wait(own, *down, false);
      if (auto cause = co_await waiting)
        co_return send_outcome(request.id, outcome::failed(*cause));
    }
    auto processed = co_await processor_->process(job);
    if (processed && service_error_in(job) != nullptr) {
      // The config may handle the error, as `catch` does. Only the rest of the pipeline knows.
      auto asking = send_and_wait(job);
      auto ended = co_await asking;
      if (!ended.failure || ended.failure->state != disposal::reprocess) {
        if (!ended.failure) errors_handled_until_ = from_now(std::chrono::seconds{10});
        retries_.finish(own, false);
        co_return send_outcome(request.id, std::move(ended));
      }
      auto retrying = reprocess_until_mended(own, original, job);
      processed = co_await retrying;
    }
    if (processed) retries_.record_success(0);
    retries_.finish(own, processed.has_value());
    conclude(std::move(request), std::move(processed));
  }

  /// Returns the failure that keeps new messages from calling the service, or null.
  const retry_scheduler::failure* blocker_of(const delivery& job) const {
    const bool may_wait = !retries_.idle() && job.origin->unordered() && !job.parent_recovers &&
                          plan_.prototype->traits().needs_one_service;
    return may_wait ? retries_.blocker(0) : nullptr;
  }

  future<outcome> send_and_wait(delivery job) {
    // The lane is held, so a batch that waits for its next message would never fill.
    constexpr std::chrono::milliseconds flush_interval{50};
    net::timer flusher{loop(), [&] {
                         tell(next_, actors::flush{});
                         flusher.set(from_now(flush_interval));
                       }};
    flusher.set(from_now(flush_interval));
    auto sent = correlator_.send(next_, std::move(job));
    co_return co_await sent.ended;
  }

  future<result<void>> reprocess_until_mended(retry_scheduler::ticket& own,
                                              const delivery& original, delivery& job) {
    result<void> processed;
    for (const error* failed = nullptr; processed && (failed = service_error_in(job)) != nullptr;) {
      auto cause = as_temporary(*failed);
      if (job.parent_recovers) co_return fail(std::move(cause));
      const auto kind = classify(cause, plan_.prototype->service_is_down());
      auto waiting = retries_.wait(own, {std::move(cause), kind});
      if (auto ended = co_await waiting) co_return fail(std::move(*ended));
      processed = co_await processor_->reprocess(original, job);
    }
    co_return processed;
  }

  /// Passes the delivery on, or ends it if processing has failed or left no message.
  void conclude(deliver&& request, result<void>&& processed) {
    auto& job = request.job;
    if (!processed) {
      send_outcome(request.id, outcome::failed(std::move(processed.error())));
    } else if (job.messages.empty()) {
      send_outcome(request.id, {std::nullopt, std::move(job.answer)});
    } else {
      tell(next_, std::move(request));
    }
  }

  placement where_;
  plugin::processor_plan plan_;
  caf::actor next_;
  std::optional<plugin::hosted_processor> processor_;
  /// The deliveries of each active lane. The first of each is being processed.
  std::unordered_map<std::uint64_t, std::deque<deliver>> lanes_;
  std::optional<actors::flush> held_flush_;
  correlator correlator_{*this};
  retry_scheduler retries_{loop()};
  bool calls_services_ = false;
  /// The pipeline has just handled a service's error, so until then lanes do not wait to see that.
  instant errors_handled_until_{};
};

}  // namespace

caf::actor spawn_stage(placement where, plugin::processor_plan plan, caf::actor next) {
  auto* home = where.home;
  return home->spawn<stage_actor>(std::move(where), std::move(plan), std::move(next));
}

}  // namespace eddy::actors
