#include "actors/reentry_actor.hpp"

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "core/runtime/dead_letter.hpp"

namespace eddy::actors {
namespace {

class reentry_actor final : public shard_actor {
 public:
  reentry_actor(caf::actor_config& config, shard* home, reentry_points points,
                std::shared_ptr<plugin::component_index> components, caf::actor start)
      : shard_actor{config, home},
        points_{std::move(points)},
        components_{std::move(components)},
        start_{std::move(start)} {}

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
    auto& keys = request.job.messages.front().meta;
    const auto take = [&](std::string_view key) {
      const auto* found = keys.find(key);
      auto text = found != nullptr ? to_text(*found) : std::string{};
      keys.erase(key);
      return text;
    };
    const auto written = take(reentry_key);
    const auto name = components_->find(written, take(fingerprint_key));
    const auto found = name ? points_.find(*name) : points_.end();
    if (found != points_.end() && found->second) return tell(found->second(), std::move(request));
    const auto* problem = name ? "no single component is named "
                               : "the config has changed too much to find what was ";
    send_outcome(
        request.id,
        outcome::failed(
            {fault::refused,
             problem + written + "; retry with --to, after checking that it skips no redaction"}));
  }

  reentry_points points_;
  std::shared_ptr<plugin::component_index> components_;
  caf::actor start_;
};

}  // namespace

caf::actor spawn_reentry(shard& home, reentry_points points,
                         std::shared_ptr<plugin::component_index> components, caf::actor start) {
  return home.spawn<reentry_actor>(std::move(points), std::move(components), std::move(start));
}

}  // namespace eddy::actors
