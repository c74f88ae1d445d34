#include "actors/collector_actor.hpp"

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "core/plugin/body_use.hpp"

namespace eddy::actors {
namespace {

class collector_actor final : public shard_actor {
 public:
  collector_actor(caf::actor_config& config, shard* home, caf::actor next)
      : shard_actor{config, home}, next_{std::move(next)} {}

  caf::behavior make_behavior() override {
    return {[this](deliver& request) {
              if (plugin::prepared(request.job.messages, plugin::body_use::whole)) {
                tell(next_, std::move(request));
              } else {
                collect_and_pass_on(std::move(request));
              }
            },
            [this](actors::flush signal) { tell(next_, signal); }, [this](stop) { quit(); }};
  }

  void on_exit() override { next_ = nullptr; }

 private:
  detached collect_and_pass_on(deliver request) {
    result<void> ready;
    try {
      ready = co_await plugin::prepare(request.job.messages, plugin::body_use::whole, loop());
    } catch (const std::exception& thrown) {
      ready = fail(fault::processing, thrown.what());
    }
    if (ready) {
      tell(next_, std::move(request));
    } else {
      send_outcome(request.id, outcome::failed(std::move(ready.error())));
    }
  }

  caf::actor next_;
};

}  // namespace

caf::actor spawn_collector(shard& home, caf::actor next) {
  return home.spawn<collector_actor>(std::move(next));
}

}  // namespace eddy::actors
