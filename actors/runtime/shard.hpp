#pragma once

#include <vector>

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/execution_unit.hpp>

#include "net/loop/event_loop.hpp"

namespace eddy::actors {

/// One thread with an event loop, on which CAF actors take turns with sockets and timers. It
/// replaces CAF's scheduler, so a message between two actors of a shard costs no thread switch.
class shard final : public caf::execution_unit {
 public:
  shard(caf::actor_system& system, executor& workers, executor& blocking_pool)
      : execution_unit{&system}, loop_{workers, blocking_pool} {}

  net::event_loop& loop() { return loop_; }

  /// Safe from any thread.
  template <class Actor, class... Arguments>
  caf::actor spawn(Arguments&&... arguments) {
    return system().spawn<Actor>(this, std::forward<Arguments>(arguments)...);
  }

  void exec_later(caf::resumable* actor) override;

 private:
  void run_ready();

  net::event_loop loop_;
  std::vector<caf::resumable*> ready_;
  std::vector<caf::resumable*> running_;
  bool run_posted_ = false;
};

/// The base of all eddy's actors. An actor runs only on its home shard, whoever sends to it.
///
/// CAF runs an actor's destructor on whichever thread drops the last handle. Anything tied to the
/// shard, such as a timer, must therefore be released in `on_exit`.
class shard_actor : public caf::event_based_actor {
 public:
  shard_actor(caf::actor_config& config, shard* home);

  void launch(caf::execution_unit* ignored, bool lazy, bool hide) final;
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* ignored) final;
  resume_result resume(caf::execution_unit* unit, std::size_t max_messages) final;

 protected:
  net::event_loop& loop() { return home_->loop(); }
  caf::actor handle() { return caf::actor_cast<caf::actor>(this); }

 private:
  shard* home_;
  /// Replaces CAF's mailbox, which is five thread-safe queues. Only the home thread uses this.
  std::vector<caf::mailbox_element_ptr> inbox_;
  /// Whether the actor is in its shard's run queue. A new actor starts there.
  bool scheduled_ = true;
};

}  // namespace eddy::actors
