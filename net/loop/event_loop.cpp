#include "net/loop/event_loop.hpp"

#include <csignal>
#include <utility>

#include <sys/eventfd.h>

namespace eddy::net {

event_loop::event_loop(executor& workers, executor& blocking_pool)
    : workers_{&workers},
      blocking_pool_{&blocking_pool},
      wakeup_fd_{sockets_, opened(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd"),
                 [this](readiness) {
                   eventfd_t count = 0;
                   ::eventfd_read(wakeup_fd_.get(), &count);
                   wakeup_fd_.await(readiness::readable);
                 }} {
  // A write to a peer that has gone must fail, and not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  wakeup_fd_.await(readiness::readable);
}

// Destroying a task that never ran may post another task.
event_loop::~event_loop() {
  signals_.reset();
  timers_.clear();
  while (!posted_.empty()) std::exchange(posted_, {});
}

void event_loop::run() {
  const auto* const outer = std::exchange(running, this);
  while (!stopped_) {
    const bool more = run_posted();
    if (stopped_) break;
    sockets_.collect(!more && !admission_.anyone_waits());
    if (!more) {
      const std::lock_guard lock{mutex_};
      sleeping_ = false;
    }
    admission_.next_turn();
    sockets_.dispatch();
  }
  running = outer;
}

/// Runs posted tasks. Returns whether any are left.
bool event_loop::run_posted() {
  // Enough rounds for readers, actors and writers to run in turn, but few enough that sockets are
  // served.
  constexpr int max_rounds = 4;
  for (int round = 0;; ++round) {
    {
      const std::lock_guard lock{mutex_};
      sleeping_ = posted_.empty();
      if (sleeping_ || round == max_rounds) return !sleeping_;
      taken_.swap(posted_);
    }
    for (auto& task : taken_) {
      if (!stopped_) std::exchange(task, nullptr)();
    }
    taken_.clear();
  }
}

void event_loop::stop() {
  stopped_ = true;
  ::eventfd_write(wakeup_fd_.get(), 1);
}

void event_loop::post(std::function<void()> task) {
  const std::lock_guard lock{mutex_};
  posted_.push_back(std::move(task));
  // Written under the lock. Otherwise the task could run, and the loop be destroyed, before this.
  if (std::exchange(sleeping_, false)) ::eventfd_write(wakeup_fd_.get(), 1);
}

void event_loop::after(duration delay, std::function<void()> task) {
  timers_.add(from_now(delay), std::move(task));
}

}  // namespace eddy::net
