#include "actors/source_actor.hpp"

#include "actors/correlator.hpp"
#include "actors/dead_letters.hpp"
#include "actors/runtime/shard.hpp"
#include "core/message/exchange_state.hpp"
#include "core/observe/step_scope.hpp"
#include "core/runtime/retry_scheduler.hpp"

namespace eddy::actors {
namespace {

constexpr duration flush_delay = std::chrono::milliseconds{50};

class source_actor final : public shard_actor {
 public:
  source_actor(caf::actor_config& config, shard* home, placement where, plugin::input_plan plan,
               std::shared_ptr<plugin::source> opened, source_links links)
      : shard_actor{config, home},
        where_{std::move(where)},
        plan_{std::move(plan)},
        links_{std::move(links)},
        host_{loop(), *where_.pipeline, plan_.id},
        received_{host_.meter(plugin::input_received)},
        source_{std::move(opened)} {}

  caf::behavior make_behavior() override {
    flush_timer_.emplace(loop(), [this] { flush_buffer_stages(false); });
    idle_timer_.emplace(loop(), [this] { flush_if_idle(); });
    const bool opened = source_ != nullptr;
    if (!opened) source_.reset(static_cast<plugin::source*>(plan_.instantiate().release()));
    source_->on_backing_off = [this] { look_at_window(); };
    if (!opened) open();
    return {[this](delivered& reply) { return correlator_.complete(reply); },
            [this](start_reading) { read_all(); }, [this](drain) { source_->stop(); },
            [this](actors::flush) { flush_if_idle(); }, [this](stop) { quit(); }};
  }

  void on_exit() override {
    flush_timer_.reset();
    idle_timer_.reset();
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
    const auto active = in_flight_ - std::min(in_flight_, source_->backing_off());
    return active >= source_->window() + links_.held ||
           (active != 0 && policy.memory->used() > policy.limits.max_buffered_bytes / 4);
  }

  void look_at_window() {
    if (const auto waiting = std::exchange(acknowledged_, std::nullopt)) waiting->set();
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

  /// A retired backlog ends only after its last acknowledgement, which a partial batch would hold
  /// up. So from then on, a pause in its reads counts as its end.
  void flush_if_idle() {
    if (links_.held == 0) return;
    if (!std::exchange(has_read_, false) && !acknowledged_) tell(links_.next, actors::flush{true});
    idle_timer_->set(from_now(flush_delay));
  }

  detached read_all() {
    // Each input is a lane. The number is the same after a restart, because the journal stores it.
    const auto lane = std::hash<std::string>{}(plan_.id.path);
    try {
      for (;;) {
        while (window_is_full()) co_await next_acknowledgement();
        const auto origin = std::make_shared<exchange>();
        origin->policy = host_.pipeline.policy;
        origin->lane = lane;
        origin->on_failure.retries = source_->retries_failures;
        origin->unfinished = links_.unfinished->take();
        auto reading = source_->read(origin, host_);
        auto messages = co_await reading;
        if (!messages) break;
        has_read_ = true;
        received_.add(std::ssize(*messages));
        deliver_and_acknowledge({.origin = origin,
                                 .messages = std::move(*messages),
                                 .resume_after = links_.resume_after});
      }
    } catch (const std::exception& thrown) {
      where_.abort(plan_.id, thrown);
    }
    flush_buffer_stages(true);
    while (in_flight_ != 0) co_await next_acknowledgement();
    co_await source_->close(host_);
    links_.on_finished();
  }

  /// Outputs and the stages that call services retry their own failures. Any other temporary
  /// failure, such as a lack of memory in a processor, starts again from here.
  future<outcome> deliver_with_retries(const delivery& job) {
    auto own = retries_.issue(*job.origin);
    for (;;) {
      auto sent = correlator_.send(links_.next, delivery{job});
      auto ended = co_await sent.ended;
      const auto next = ended.failure ? decide(*ended.failure, job, ended.answer.has_value())
                                      : verdict::pass_back;
      if (next != verdict::retry && next != verdict::reprocess) {
        retries_.finish(own, !ended.failure);
        const bool revoked =
            ended.failure && ended.failure->state == disposal::reprocess && job.origin->revoked();
        if (revoked) ended = outcome::failed(revoked_error());
        co_return ended;
      }
      job.origin->reprocessed = true;
      auto waiting = retries_.wait(own, {as_temporary(std::move(*ended.failure))});
      if (auto cause = co_await waiting) co_return outcome::failed(std::move(*cause));
    }
  }

  detached deliver_and_acknowledge(delivery job) {
    ++in_flight_;
    job.number_messages();
    auto step = observe::step_scope::of_source(job, host_, *source_);
    auto ended = co_await deliver_with_retries(job);
    const auto origin = job.origin;
    if (ended.failure &&
        decide(*ended.failure, job, ended.answer.has_value()) == verdict::set_aside) {
      auto keeping = set_aside(correlator_, links_.dead_letters, job, *ended.failure, host_);
      co_await keeping;
      ended.failure->state = disposal::set_aside;
    }
    step.end(ended, *source_);
    try {
      if (origin->has_state()) co_await origin->state().completion.run(!ended.failure, loop());
      auto acknowledging = source_->acknowledge(std::move(job), std::move(ended), host_);
      co_await acknowledging;
    } catch (const std::exception& thrown) {
      where_.abort(plan_.id, thrown);
    }
    --in_flight_;
    look_at_window();
  }

  placement where_;
  plugin::input_plan plan_;
  source_links links_;
  plugin::host host_;
  metrics::meter received_;
  std::shared_ptr<plugin::source> source_;
  correlator correlator_{*this};
  retry_scheduler retries_{host_.loop};
  std::size_t in_flight_ = 0;
  std::optional<promise<void>> acknowledged_;
  std::optional<net::timer> flush_timer_;
  std::optional<net::timer> idle_timer_;
  bool has_read_ = true;
};

}  // namespace

caf::actor spawn_source(placement where, plugin::input_plan plan, source_links links) {
  auto* home = where.home;
  return home->spawn<source_actor>(std::move(where), std::move(plan), nullptr, std::move(links));
}

caf::actor spawn_opened_source(placement where, plugin::identity id,
                               std::shared_ptr<plugin::source> source, source_links links) {
  auto* home = where.home;
  return home->spawn<source_actor>(std::move(where), plugin::input_plan{std::move(id)},
                                   std::move(source), std::move(links));
}

}  // namespace eddy::actors
