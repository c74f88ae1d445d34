#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "core/async/cancellation.hpp"
#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"

namespace eddy {

/// Bounds how many of something run at once across all shards, and how many wait, in order.
class semaphore {
 public:
  struct releaser {
    void operator()(semaphore* owner) const { owner->release(); }
  };
  /// Holds a place until it is destroyed. It must not outlive its semaphore.
  using permit = std::unique_ptr<semaphore, releaser>;

  semaphore(std::size_t places, std::size_t max_waiting)
      : places_{places}, max_waiting_{max_waiting} {}

  /// A free place, or nothing. Takes no lock.
  permit try_acquire();

  /// Waits for a place. Gives nothing, at once, when too many are waiting already, and as soon
  /// as `cancelled` fires.
  future<permit> acquire(scheduler& home, const cancellation* cancelled = nullptr);

  bool full() const { return wanted_ >= places_ + max_waiting_; }

 private:
  struct waiter {
    scheduler* home;
    promise<permit> turn;
    /// Its place in the queue, until it is given a turn.
    std::optional<std::list<waiter*>::iterator> place;
  };

  void release();
  bool leave_queue(waiter& leaver);

  std::size_t places_;
  std::size_t max_waiting_;
  /// Holders and waiters. It grows past `places_` only under the lock.
  std::atomic<std::size_t> wanted_ = 0;
  std::mutex mutex_;
  std::list<waiter*> waiting_;
};

}  // namespace eddy
