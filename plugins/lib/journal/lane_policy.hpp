#pragma once

#include <cstddef>
#include <cstdint>

namespace eddy::journal {

/// Chooses the window and the lanes for delivering stored messages.
///
/// Messages normally share one lane, and so keep their order. Callers' messages have no order. Each
/// of those gets its own lane if the components downstream would otherwise take them one at a time.
class lane_policy {
 public:
  lane_policy() = default;
  explicit lane_policy(bool downstream_is_sequential) : concurrent_{downstream_is_sequential} {}

  std::size_t window() const { return concurrent_ ? 64 : 1024; }

  std::uint64_t next_lane(bool ordered) { return concurrent_ && !ordered ? ++last_lane_ : 0; }

 private:
  bool concurrent_ = false;
  /// Starts far above the inputs' lane numbers, because their deliveries may pass the same actors.
  std::uint64_t last_lane_ = std::uint64_t{1} << 62U;
};

}  // namespace eddy::journal
