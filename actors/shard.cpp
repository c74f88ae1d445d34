#include "actors/shard.hpp"

namespace eddy::actors {

void shard::exec_later(caf::resumable* actor) {
  if (!loop_.runs_this_thread()) return loop_.post([this, actor] { exec_later(actor); });
  ready_.push_back(actor);
  if (!std::exchange(run_posted_, true)) loop_.post([this] { run_ready(); });
}

void shard::run_ready() {
  // Enough for a message to cross a long pipeline, and few enough that sockets get their turn.
  constexpr int max_rounds = 16;
  constexpr std::size_t messages_per_turn = 256;
  for (int round = 0; round < max_rounds && !ready_.empty(); ++round) {
    running_.swap(ready_);
    for (auto* actor : running_) {
      if (actor->resume(this, messages_per_turn) == caf::resumable::resume_later) {
        ready_.push_back(actor);
      } else {
        intrusive_ptr_release(actor);
      }
    }
    running_.clear();
  }
  run_posted_ = !ready_.empty();
  if (run_posted_) loop_.post([this] { run_ready(); });
}

shard_actor::shard_actor(caf::actor_config& config, shard* home)
    : event_based_actor{config}, home_{home} {
  // By default an unexpected message kills its sender, and an error its receiver.
  set_default_handler(caf::drop);
  set_error_handler([](caf::error&) {});
}

void shard_actor::launch(caf::execution_unit* /*ignored*/, bool lazy, bool hide) {
  event_based_actor::launch(home_, lazy, hide);
}

void shard_actor::enqueue(caf::mailbox_element_ptr element, caf::execution_unit* /*ignored*/) {
  if (loop().runs_this_thread()) return event_based_actor::enqueue(std::move(element), home_);
  // The whole element crosses, so that only the home thread touches the mailbox.
  auto parcel = std::make_shared<caf::mailbox_element_ptr>(std::move(element));
  loop().post([this, alive = handle(), parcel] { enqueue(std::move(*parcel), home_); });
}

}  // namespace eddy::actors
