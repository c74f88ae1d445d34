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

/// An asynchronous semaphore shared by all shards, with a bounded first-in, first-out queue.
class semaphore {
 public:
  struct releaser {
    void operator()(semaphore* owner) const { owner->release(); }
  };
  /// Releases its slot on destruction. It must not outlive its semaphore.
  using permit = std::unique_ptr<semaphore, releaser>;

  semaphore(std::size_t capacity, std::size_t max_waiting)
      : capacity_{capacity}, max_waiting_{max_waiting} {}

  /// Returns a permit, or null if none is free. Takes no lock.
  permit try_acquire();

  /// Waits for a permit, and resumes on `home`. Returns null at once if the queue is full, or as
  /// soon as `cancelled` fires.
  future<permit> acquire(scheduler& home, const cancellation* cancelled = nullptr);

  bool full() const { return demand_ >= capacity_ + max_waiting_; }

 private:
  struct waiter {
    scheduler* home;
    promise<permit> granted;
    /// The waiter's position in the queue. Empty once `release` has chosen it.
    std::optional<std::list<waiter*>::iterator> position;
  };

  void release();
  /// Returns false if it is too late to leave, because the waiter is about to get a permit.
  bool leave_queue(waiter& queued);

  std::size_t capacity_;
  std::size_t max_waiting_;
  /// The number of holders plus waiters. It grows past `capacity_` only under the lock.
  std::atomic<std::size_t> demand_ = 0;
  std::mutex mutex_;
  std::list<waiter*> waiting_;
};

}  // namespace eddy
