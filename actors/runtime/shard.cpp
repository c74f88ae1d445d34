#include "actors/runtime/shard.hpp"

#include "core/telemetry/log.hpp"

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
  // CAF's own would print through an actor that is never started.
  set_exception_handler([](std::exception_ptr& thrown) -> caf::error {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& known) {
      log::write(log::level::error, "an actor failed", {{"error", known.what()}});
    }
    return caf::sec::runtime_error;
  });
}

void shard_actor::launch(caf::execution_unit* /*ignored*/, bool /*lazy*/, bool hide) {
  event_based_actor::launch(home_, false, hide);
}

void shard_actor::enqueue(caf::mailbox_element_ptr element, caf::execution_unit* /*ignored*/) {
  if (loop().runs_this_thread()) {
    inbox_.push_back(std::move(element));
    if (std::exchange(scheduled_, true)) return;
    intrusive_ptr_add_ref(ctrl());
    return home_->exec_later(this);
  }
  // The whole element crosses, so that only the home thread touches the inbox.
  auto parcel = std::make_shared<caf::mailbox_element_ptr>(std::move(element));
  loop().post([this, alive = handle(), parcel] { enqueue(std::move(*parcel), home_); });
}

caf::resumable::resume_result shard_actor::resume(caf::execution_unit* unit,
                                                  std::size_t max_messages) {
  bool living = activate(unit);
  std::size_t taken = 0;
  for (; living && taken < std::min(inbox_.size(), max_messages); ++taken) {
    const auto next = std::move(inbox_[taken]);
    living = reactivate(*next) != activation_result::terminated;
  }
  inbox_.erase(inbox_.begin(), living ? inbox_.begin() + std::ptrdiff_t(taken) : inbox_.end());
  scheduled_ = !inbox_.empty();
  if (!living) return done;
  return scheduled_ ? resume_later : awaiting_message;
}

}  // namespace eddy::actors
