#pragma once

#include <deque>
#include <functional>

#include "actors/correlator.hpp"
#include "actors/runtime/runtime.hpp"
#include "actors/runtime/shard.hpp"

namespace eddy::actors {

/// An actor that plays both ends of a pipeline. It keeps what it is sent until a test answers it.
class scripted_pipeline final : public shard_actor {
 public:
  using script = future<void> (*)(scripted_pipeline&);
  using shard_actor::handle;
  using shard_actor::loop;

  scripted_pipeline(caf::actor_config& config, shard* home, script test)
      : shard_actor{config, home}, test_{test} {}

  /// Runs `test` to its end inside a new actor.
  static void run(script test) {
    runtime shards{1};
    shards[0].spawn<scripted_pipeline>(test);
    shards.run();
  }

  caf::behavior make_behavior() override {
    play();
    return {[this](deliver& request) { received.push_back(std::move(request)); },
            [this](delivered& reply) { return deliveries.complete(reply); },
            [this](stop) {
              quit();
              loop().post([&home = loop()] { home.stop(); });
            }};
  }

  void on_exit() override { received.clear(); }

  /// Waits until the messages that have been sent so far are handled.
  future<void> handle_messages() {
    const promise<void> done;
    loop().post([this, done] { loop().post([done] { done.set(); }); });
    return done.get_future();
  }

  correlator deliveries{*this};
  std::deque<deliver> received;

 private:
  detached play() {
    co_await test_(*this);
    tell(handle(), stop{});
  }

  script test_;
};

}  // namespace eddy::actors
