#include "actors/runtime/shard.hpp"

#include <boost/core/demangle.hpp>

#include "core/telemetry/log.hpp"

namespace eddy::actors {
namespace {

std::string type_of(const caf::type_erased_tuple& message) {
  const auto* type = message.empty() ? nullptr : message.type(0).second;
  // CAF numbers its own types, and keeps no `type_info` for them.
  return type != nullptr ? boost::core::demangle(type->name()) : message.stringify();
}

/// A message that its receiver has no handler for is a bug, and may leave a delivery unanswered.
void log_unexpected(const caf::scheduled_actor& receiver, std::string message) {
  log::write(
      log::level::error, "an actor got a message that it does not handle",
      {{"actor", boost::core::demangle(typeid(receiver).name())}, {"message", std::move(message)}});
}

}  // namespace

void shard::exec_later(caf::resumable* actor) {
  if (!loop_.runs_this_thread()) return loop_.post([this, actor] { exec_later(actor); });
  ready_.push_back(actor);
  if (!std::exchange(run_posted_, true)) loop_.post([this] { run_ready(); });
}

void shard::run_ready() {
  // Enough rounds for a message to cross a long pipeline, but few enough that sockets are served.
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
  // Each of CAF's default handlers prints through an actor that is never started. The first also
  // ends the sender, and the second the receiver.
  set_default_handler([](caf::scheduled_actor* self, caf::message_view& unexpected) {
    log_unexpected(*self, type_of(unexpected.content()));
    return caf::drop(self, unexpected);
  });
  set_error_handler([](caf::scheduled_actor* self, caf::error& unexpected) {
    log_unexpected(*self, caf::to_string(unexpected));
  });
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
  // The message is posted to the home shard, so that no other thread touches the inbox.
  auto boxed = std::make_shared<caf::mailbox_element_ptr>(std::move(element));
  loop().post([this, alive = handle(), boxed] { enqueue(std::move(*boxed), home_); });
}

caf::resumable::resume_result shard_actor::resume(caf::execution_unit* unit,
                                                  std::size_t max_messages) {
  bool alive = activate(unit);
  std::size_t taken = 0;
  for (; alive && taken < std::min(inbox_.size(), max_messages); ++taken) {
    const auto next = std::move(inbox_[taken]);
    alive = reactivate(*next) != activation_result::terminated;
  }
  inbox_.erase(inbox_.begin(), alive ? inbox_.begin() + std::ptrdiff_t(taken) : inbox_.end());
  scheduled_ = !inbox_.empty();
  if (!alive) return done;
  return scheduled_ ? resume_later : awaiting_message;
}

}  // namespace eddy::actors
