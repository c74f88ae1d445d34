#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include "core/async/scheduler.hpp"

namespace eddy::journal {

/// Counts a backlog's deliveries that have left its window to back off.
class backoff_count : public std::enable_shared_from_this<backoff_count> {
 public:
  /// `on_growth` is called on `home`, the shard of the backlog's source.
  backoff_count(scheduler& home, std::function<void()> on_growth)
      : home_{&home}, on_growth_{std::move(on_growth)} {}

  std::size_t size() const { return size_; }

  /// Safe from any shard. The delivery ends later, so its source is still there to be told.
  void add(std::size_t count = 1) {
    size_ += count;
    home_->post([self = shared_from_this()] {
      if (self->size_ != 0) self->on_growth_();
    });
  }

  /// Call it on the source's shard.
  void remove(std::size_t count = 1) { size_ -= count; }

 private:
  scheduler* home_;
  std::function<void()> on_growth_;
  std::atomic<std::size_t> size_ = 0;
};

}  // namespace eddy::journal
