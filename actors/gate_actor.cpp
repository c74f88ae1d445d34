#include "actors/gate_actor.hpp"

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"

namespace eddy::actors {
namespace {

class gate_actor final : public shard_actor {
 public:
  using check = std::function<std::optional<error>(const exchange&)>;

  gate_actor(caf::actor_config& config, shard* home, check admit, caf::actor next)
      : shard_actor{config, home}, admit_{std::move(admit)}, next_{std::move(next)} {}

  caf::behavior make_behavior() override {
    return {[this](deliver& request) {
              if (auto cause = admit_(*request.job.origin)) {
                send_outcome(request.id, outcome::failed(std::move(*cause)));
              } else {
                tell(next_, std::move(request));
              }
            },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    admit_ = nullptr;
    next_ = nullptr;
  }

 private:
  check admit_;
  caf::actor next_;
};

}  // namespace

caf::actor spawn_gate(shard& home, std::function<std::optional<error>(const exchange&)> admit,
                      caf::actor next) {
  return home.spawn<gate_actor>(std::move(admit), std::move(next));
}

}  // namespace eddy::actors
