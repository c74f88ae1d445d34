#include "actors/source_actor.hpp"

#include "actors/correlator.hpp"
#include "actors/dead_letters.hpp"
#include "actors/runtime/shard.hpp"
#include "core/async/backoff.hpp"
#include "core/async/pause.hpp"
#include "core/message/exchange_state.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {
namespace {

constexpr duration flush_delay = std::chrono::milliseconds{50};

class source_actor final : public shard_actor {
 public:
  source_actor(caf::actor_config& config, shard* home, placement where, plugin::input_plan plan,
               source_links links)
      : shard_actor{config, home},
        where_{std::move(where)},
        plan_{std::move(plan)},
        links_{std::move(links)},
        host_{loop(), *where_.pipeline, plan_.id},
        received_{host_.meter(plugin::input_received)} {}

  caf::behavior make_behavior() override {
    flush_timer_.emplace(loop(), [this] { flush_buffer_stages(false); });
    source_.reset(static_cast<plugin::source*>(plan_.instantiate().release()));
    open();
    return {[this](delivered& reply) { return correlator_.complete(reply); },
            [this](start_reading) { read_all(); }, [this](drain) { source_->stop(); },
            [this](end_when_empty end) { source_->end_when_empty(end.retired); },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    flush_timer_.reset();
    source_.reset();
    links_ = {};
  }

 private:
  detached open() {
    try {
      source_->open(host_);
      co_await source_->acquire(host_);
    } catch (const std::exception& thrown) {
      where_.abort(plan_.id, thrown);
    }
    where_.opening.reset();
  }

  bool window_is_full() const {
    const auto& policy = *host_.pipeline.policy;
    return in_flight_ >= source_->window() + links_.held ||
           (in_flight_ != 0 && policy.memory->used() > policy.limits.max_buffered_bytes / 4);
  }

  future<void> next_acknowledgement() {
    if (links_.held != 0) flush_timer_->set(from_now(flush_delay));
    return acknowledged_.emplace().get_future();
  }

  /// Flushes partial batches when this source cannot read on. They would otherwise wait for ever.
  void flush_buffer_stages(bool last) {
    if (links_.held == 0 || (!last && !acknowledged_)) return;
    tell(links_.next, actors::flush{last});
    flush_timer_->set(from_now(flush_delay));
  }

  detached read_all() {
    try {
      for (;;) {
        while (window_is_full()) co_await next_acknowledgement();
        const auto origin = std::make_shared<exchange>();
        origin->policy = host_.pipeline.policy;
        origin->replays = source_->replays_failures;
        origin->unfinished = links_.unfinished->take();
        auto reading = source_->read(origin, host_);
        auto messages = co_await reading;
        if (!messages) break;
        received_.add(std::ssize(*messages));
        deliver_and_acknowledge(
            {origin, std::move(*messages), std::nullopt, true, {}, links_.resume_after});
      }
    } catch (const std::exception& thrown) {
      where_.abort(plan_.id, thrown);
    }
    flush_buffer_stages(true);
    while (in_flight_ != 0) co_await next_acknowledgement();
    co_await source_->close(host_);
    links_.on_finished();
  }

  /// Whether a failed delivery is sent through the pipeline again, for a source that handles its
  /// own failures.
  ///
  /// A processor's error is normally permanent. A backlog retries it if a service was at fault, so
  /// that stored messages outlast that service's outage.
  bool should_redeliver(const outcome& ended, const exchange& origin) const {
    if (!ended.failed_outright() || !origin.keeps_failures || !origin.replays) return false;
    return links_.is_backlog ? ended.failure->kind > fault::refused : !ended.failure->permanent();
  }

  future<outcome> deliver_with_retries(const delivery& job) {
    backoff gaps{std::chrono::milliseconds{100}, std::chrono::seconds{5}};
    for (;;) {
      auto sent = correlator_.send(links_.next, delivery{job});
      auto ended = co_await sent.ended;
      if (!should_redeliver(ended, *job.origin)) co_return ended;
      auto pausing = pause(loop(), gaps.next(ended.failure->retry_after), *job.origin);
      co_await pausing;
      if (job.origin->revoked()) co_return outcome::failed(revoked_error());
    }
  }

  detached deliver_and_acknowledge(delivery job) {
    ++in_flight_;
    auto ended = co_await deliver_with_retries(job);
    const auto origin = job.origin;
    const bool answered = ended.answer && origin->replies;
    if (ended.failure && !ended.failure->set_aside && !answered &&
        !left_to_input(*ended.failure, *origin)) {
      auto keeping = set_aside(correlator_, links_.dead_letters, job, *ended.failure, host_);
      co_await keeping;
      ended.failure->set_aside = true;
    }
    try {
      if (origin->has_state()) co_await origin->state().completion.run(!ended.failure, loop());
      auto acknowledging = source_->acknowledge(std::move(job), std::move(ended), host_);
      co_await acknowledging;
    } catch (const std::exception& thrown) {
      where_.abort(plan_.id, thrown);
    }
    --in_flight_;
    if (const auto waiting = std::exchange(acknowledged_, std::nullopt)) waiting->set();
  }

  placement where_;
  plugin::input_plan plan_;
  source_links links_;
  plugin::host host_;
  metrics::meter received_;
  std::unique_ptr<plugin::source> source_;
  correlator correlator_{*this};
  std::size_t in_flight_ = 0;
  std::optional<promise<void>> acknowledged_;
  std::optional<net::timer> flush_timer_;
};

}  // namespace

caf::actor spawn_source(placement where, plugin::input_plan plan, source_links links) {
  auto* home = where.home;
  return home->spawn<source_actor>(std::move(where), std::move(plan), std::move(links));
}

}  // namespace eddy::actors
