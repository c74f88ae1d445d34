#include "actors/stage_actor.hpp"

#include <deque>

#include "actors/protocol.hpp"
#include "actors/shard.hpp"
#include "core/plugin/processor.hpp"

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
    return {[this](deliver& order) { receive(std::move(order)); }, [this](stop) { quit(); }};
  }

  void on_exit() override {
    processor_.reset();
    next_ = nullptr;
  }

 private:
  void receive(deliver order) {
    if (order.job.origin->from != eddy::sender::input) {
      std::ignore = run(std::move(order));
      return;
    }
    in_order_.push_back(std::move(order));
    if (in_order_.size() == 1) run_in_order();
  }

  detached run_in_order() {
    while (!in_order_.empty()) {
      auto running = run(std::move(in_order_.front()));
      co_await running;
      in_order_.pop_front();
    }
  }

  future<void> run(deliver order) {
    auto& job = order.job;
    auto processed = co_await processor_->process(job);
    if (!processed) {
      answer(order.id, outcome::failed(std::move(processed.error())));
    } else if (job.messages.empty()) {
      answer(order.id, {std::nullopt, std::move(job.answer)});
    } else {
      tell(next_, std::move(order));
    }
  }

  placement where_;
  plugin::processor_plan plan_;
  caf::actor next_;
  std::optional<plugin::hosted_processor> processor_;
  /// The first is being processed.
  std::deque<deliver> in_order_;
};

}  // namespace

caf::actor spawn_stage(placement where, plugin::processor_plan plan, caf::actor next) {
  auto* home = where.home;
  return home->spawn<stage_actor>(std::move(where), std::move(plan), std::move(next));
}

}  // namespace eddy::actors
