#pragma once

#include <cstddef>
#include <cstdint>

#include "core/plugin/lint.hpp"

namespace eddy::journal {

/// Chooses the window and the lanes for delivering stored messages.
///
/// Messages normally share one lane, and so start in order. Callers' messages have no order. Each
/// of those gets its own lane if the components downstream would otherwise take them one at a time.
class lane_policy {
 public:
  lane_policy() = default;
  /// `here` is the component that stores the messages.
  explicit lane_policy(const plugin::graph_node& here);

  std::size_t window() const { return concurrent_ ? 64 : 1024; }

  /// Whether later messages wait while one backs off. `from_input` says that it came with an order.
  bool keeps_order(bool from_input) const { return from_input || order_demanded_; }

  std::uint64_t next_lane(bool from_input) { return concurrent_ && !from_input ? ++last_lane_ : 0; }

  /// Whether all messages go to one output, so that none can be delivered while that is down.
  bool has_one_output() const { return has_one_output_; }

 private:
  bool concurrent_ = false;
  bool order_demanded_ = false;
  bool has_one_output_ = false;
  /// Starts far above the inputs' lane numbers, because their deliveries may pass the same actors.
  std::uint64_t last_lane_ = std::uint64_t{1} << 62U;
};

}  // namespace eddy::journal
