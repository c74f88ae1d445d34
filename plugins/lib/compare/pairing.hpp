#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "core/value/value.hpp"

namespace eddy::compare {

struct pairing {
  /// An index of each array. The items of the longer one that are left over are in no pair.
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  /// Whether items that are alike come in another order.
  bool reordered = false;
};

/// Finds which item of one array stands for which of another, although their order and some of
/// their fields may differ. The time grows with the arrays' size, and not with its square.
pairing pair_items(std::span<const value> left, std::span<const value> right);

}  // namespace eddy::compare
