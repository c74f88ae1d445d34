#include "actors/stage_actor.hpp"

#include <deque>
#include <unordered_map>

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/hosted_processor.hpp"

namespace eddy::actors {
namespace {

class stage_actor final : public shard_actor {
 public:
  stage_actor(caf::actor_config& config, shard* home, placement where, plugin::processor_plan plan,
              caf::actor next)
      : shard_actor{config, home},
        where_{std::move(where)},
        plan_{std::move(plan)},
        next_{std::move(next)} {}

  caf::behavior make_behavior() override {
    where_.open(plan_.id, [this] { processor_.emplace(plan_, loop(), *where_.pipeline); });
    return {[this](deliver& request) {
              receive(std::move(request));
              return handled{};
            },
            [this](actors::flush signal) { pass_on(signal); }, [this](stop) { quit(); }};
  }

  void on_exit() override {
    processor_.reset();
    next_ = nullptr;
  }

 private:
  void receive(deliver&& request) {
    if (request.job.origin->from != eddy::sender::input) {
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
      auto running = run(std::move(lane.front()));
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
    if (job.origin->revoked()) co_return answer(request.id, outcome::failed(revoked_error()));
    auto processed = co_await processor_->process(job);
    if (!processed) {
      answer(request.id, outcome::failed(std::move(processed.error())));
    } else if (job.messages.empty()) {
      answer(request.id, {std::nullopt, std::move(job.answer)});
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
};

}  // namespace

caf::actor spawn_stage(placement where, plugin::processor_plan plan, caf::actor next) {
  auto* home = where.home;
  return home->spawn<stage_actor>(std::move(where), std::move(plan), std::move(next));
}

}  // namespace eddy::actors
