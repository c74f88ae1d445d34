#pragma once

#include <cstddef>
#include <cstdint>

namespace eddy::journal {

/// How stored messages are sent on. They keep their order, except that callers' messages, which
/// have none, go side by side where each would otherwise wait for the one before.
class pace {
 public:
  pace() = default;
  explicit pace(bool precedes_waiting) : concurrent_{precedes_waiting} {}

  std::size_t window() const { return concurrent_ ? 64 : 1024; }

  std::uint64_t next_lane(bool ordered) { return concurrent_ && !ordered ? ++last_lane_ : 0; }

 private:
  bool concurrent_ = false;
  /// Far from those of the inputs, whose deliveries may pass the same actors.
  std::uint64_t last_lane_ = std::uint64_t{1} << 62U;
};

}  // namespace eddy::journal
