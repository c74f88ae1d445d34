#include "actors/reentry_actor.hpp"

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "core/runtime/dead_letter.hpp"

namespace eddy::actors {
namespace {

class reentry_actor final : public shard_actor {
 public:
  reentry_actor(caf::actor_config& config, shard* home, reentry_points points, caf::actor start)
      : shard_actor{config, home}, points_{std::move(points)}, start_{std::move(start)} {}

  caf::behavior make_behavior() override {
    return {[this](deliver& request) { route(request); },
            [this](actors::flush signal) { tell(start_, signal); }, [this](stop) { quit(); }};
  }

  void on_exit() override {
    points_.clear();
    start_ = nullptr;
  }

 private:
  void route(deliver& request) {
    const auto* key = request.job.messages.front().meta.find(reentry_key);
    const auto name = key != nullptr ? to_text(*key) : std::string{};
    const auto found = points_.find(name);
    if (found == points_.end() || !found->second.actor) {
      send_outcome(request.id,
                   outcome::failed({fault::refused, "no single component is named " + name}));
      return;
    }
    for (auto& one : request.job.messages) one.meta.erase(reentry_key);
    const auto& [actor, skipped] = found->second;
    if (!skipped.empty()) request.job.receipts = receipts{request.job.messages.size()};
    for (const auto& path : skipped) request.job.receipts.at(path).mark_all_delivered();
    tell(actor(), std::move(request));
  }

  reentry_points points_;
  caf::actor start_;
};

}  // namespace

caf::actor spawn_reentry(shard& home, reentry_points points, caf::actor start) {
  return home.spawn<reentry_actor>(std::move(points), std::move(start));
}

}  // namespace eddy::actors
