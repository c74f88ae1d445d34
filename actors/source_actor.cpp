#include "actors/source_actor.hpp"

#include "actors/dead_letters.hpp"
#include "actors/protocol.hpp"
#include "actors/shard.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {
namespace {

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
    where_.open(plan_.id, [this] {
      source_.reset(static_cast<plugin::source*>(plan_.instantiate().release()));
      source_->open(host_);
    });
    return {[this](delivered& reply) { asked_.settle(reply); },
            [this](start_reading) { read_all(); }, [this](wind_down) { source_->stop(); },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    source_.reset();
    links_ = {};
  }

 private:
  bool window_is_full() const {
    constexpr std::size_t window = 1024;
    const auto& rules = *host_.pipeline.rules;
    return under_way_ >= window ||
           (under_way_ != 0 && rules.buffered->used() > rules.limits.max_buffered_bytes / 4);
  }

  future<void> next_acknowledgement() { return acknowledged_.emplace().get_future(); }

  detached read_all() {
    try {
      for (;;) {
        while (window_is_full()) co_await next_acknowledgement();
        const auto origin = std::make_shared<exchange>();
        origin->rules = host_.pipeline.rules;
        origin->replays = source_->replays_failures;
        origin->unfinished = links_.unfinished->take();
        auto reading = source_->read(metadata{origin}, host_);
        auto messages = co_await reading;
        if (!messages) break;
        received_.add(std::ssize(*messages));
        see_through({origin, std::move(*messages), std::nullopt, true});
      }
    } catch (const std::exception& thrown) {
      host_.pipeline.abort(plan_.id.name() + ": " + thrown.what());
    }
    while (under_way_ != 0) co_await next_acknowledgement();
    links_.on_finished();
  }

  detached see_through(delivery job) {
    ++under_way_;
    auto asking = asked_.ask(handle(), links_.next, job);
    const auto ended = co_await asking;
    if (ended.failure && !ended.failure->set_aside) {
      auto keeping = set_aside(asked_, handle(), links_.dead_letters, job, *ended.failure, host_);
      co_await keeping;
    }
    --under_way_;
    if (const auto waiting = std::exchange(acknowledged_, std::nullopt)) waiting->set();
  }

  placement where_;
  plugin::input_plan plan_;
  source_links links_;
  plugin::host host_;
  metrics::meter received_;
  std::unique_ptr<plugin::source> source_;
  correlator asked_;
  std::size_t under_way_ = 0;
  std::optional<promise<void>> acknowledged_;
};

}  // namespace

caf::actor spawn_source(placement where, plugin::input_plan plan, source_links links) {
  auto* home = where.home;
  return home->spawn<source_actor>(std::move(where), std::move(plan), std::move(links));
}

}  // namespace eddy::actors
