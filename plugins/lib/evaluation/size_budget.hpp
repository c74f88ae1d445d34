#pragma once

#include <cstddef>

#include "core/base/error.hpp"
#include "core/message/message.hpp"

namespace eddy::evaluation {

/// Holds what is made of a batch to `limits.max_buffered_bytes`. Each result is within its own
/// limits, but many small messages can each copy one large value that they share.
class size_budget {
 public:
  /// A single message is not counted.
  explicit size_budget(const batch& sources)
      : counts_{sources.size() > 1},
        most_{counts_ ? sources.front().meta.policy().limits.max_buffered_bytes : 0} {}

  void add(std::size_t bytes) {
    if (counts_) used_ += bytes;
  }
  void add(const message& made) {
    if (counts_) used_ += size_of(made);
  }

  bool exceeded() const { return used_ > most_; }
  error refusal() const;

 private:
  static std::size_t size_of(const message& made);

  bool counts_;
  std::size_t most_;
  std::size_t used_ = 0;
};

}  // namespace eddy::evaluation
