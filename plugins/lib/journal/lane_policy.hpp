#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/message/delivery.hpp"
#include "core/plugin/lint.hpp"

namespace eddy::journal {

/// The order that messages had when they were stored.
struct stored_order {
  /// Whether they came from an input with an order, as opposed to an HTTP caller.
  bool ordered = false;
  /// Their lane in that input. Version 1 of the journal does not store it.
  std::optional<std::uint64_t> lane;
};

/// Chooses the window and the lanes for delivering stored messages.
///
/// An input's messages stay in a lane like the one they came in. Callers' messages have no order.
/// They share lane 0, and so start in order. Each gets its own lane if the components downstream
/// would otherwise take them one at a time.
class lane_policy {
 public:
  lane_policy() = default;
  /// `here` is the component that stores the messages.
  explicit lane_policy(const plugin::graph_node& here);

  /// Returns a part for each lane of a batch that has several. Otherwise returns none.
  std::vector<delivery> split_by_lane(const delivery& job) const;

  /// The order to store with messages of one lane.
  stored_order order_of(const delivery& job) const;

  std::size_t window() const { return concurrent_ ? 64 : 1024; }

  /// Whether later messages wait while one backs off.
  bool keeps_order(const stored_order& order) const { return order.ordered || order_demanded_; }

  std::uint64_t next_lane(const stored_order& order);

  /// Whether all messages go to one output, so that none can be delivered while that is down.
  bool has_one_output() const { return only_output_ != nullptr; }
  bool only_output_is_down() const;

 private:
  bool concurrent_ = false;
  bool order_demanded_ = false;
  /// Whether a message may have been made from those of several lanes.
  bool lanes_merged_ = false;
  const plugin::output* only_output_ = nullptr;
  /// Starts far above the inputs' lane numbers, because their deliveries may pass the same actors.
  std::uint64_t last_lane_ = std::uint64_t{1} << 62U;
};

}  // namespace eddy::journal
