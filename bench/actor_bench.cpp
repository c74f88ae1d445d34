#include <benchmark/benchmark.h>

#include "actors/protocol.hpp"
#include "actors/runtime/runtime.hpp"
#include "actors/runtime/shard.hpp"

namespace eddy::actors {
namespace {

/// Sends each delivery back to where it came from, until the benchmark has enough.
class bouncer final : public shard_actor {
 public:
  bouncer(caf::actor_config& config, shard* home, benchmark::State* state)
      : shard_actor{config, home}, state_{state} {}

  caf::behavior make_behavior() override {
    return {[this](deliver& request) {
              const auto other = std::exchange(request.id.issuer, handle());
              if (state_->KeepRunning()) return tell(other, std::move(request));
              tell(other, stop{});
              quit();
            },
            [this](stop) {
              quit();
              loop().post([&home = loop()] { home.stop(); });
            }};
  }

 private:
  benchmark::State* state_;
};

/// One delivery from an actor to another on its shard.
void actor_hop(benchmark::State& state) {
  runtime shards{1};
  const auto first = shards[0].spawn<bouncer>(&state);
  const auto second = shards[0].spawn<bouncer>(&state);
  tell(first, deliver{{second}, {std::make_shared<exchange>(), {message{"body"}}}});
  shards.run();
}
BENCHMARK(actor_hop);

}  // namespace
}  // namespace eddy::actors
