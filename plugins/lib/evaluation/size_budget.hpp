#pragma once

#include <cstddef>

#include "core/base/error.hpp"
#include "core/message/message.hpp"

namespace eddy::evaluation {

/// Limits the total size of a batch's results to `limits.max_buffered_bytes`. Each result is within
/// its own limits, but many small messages can each copy one large shared value.
class size_budget {
 public:
  /// A batch of one message is not limited.
  explicit size_budget(const batch& sources)
      : enabled_{sources.size() > 1},
        max_bytes_{enabled_ ? sources.front().meta.policy().limits.max_buffered_bytes : 0} {}

  void add(std::size_t bytes) {
    if (enabled_) used_ += bytes;
  }
  void add(const message& made) {
    if (enabled_) used_ += size_of(made);
  }

  bool exceeded() const { return used_ > max_bytes_; }
  error refusal() const;

 private:
  static std::size_t size_of(const message& made);

  bool enabled_;
  std::size_t max_bytes_;
  std::size_t used_ = 0;
};

}  // namespace eddy::evaluation
