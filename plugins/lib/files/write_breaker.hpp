#pragma once

#include <atomic>
#include <memory>

#include "core/base/time.hpp"

namespace eddy::files {

/// A circuit breaker for a disk. All its copies share one state, and any thread may use them.
class write_breaker {
 public:
  /// Only a write shows whether the disk has recovered, so one is let through every second.
  void note_write(bool failed) const {
    *open_until_ = failed ? from_now(std::chrono::seconds{1}) : instant{};
  }

  /// Whether writes should be refused.
  bool is_open() const { return clock::now() < open_until_->load(); }

 private:
  std::shared_ptr<std::atomic<instant>> open_until_ = std::make_shared<std::atomic<instant>>();
};

}  // namespace eddy::files
