#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "bloblang/config.hpp"

namespace eddy::fields {

/// A config map whose values are interpolated strings, in the config's order.
using interpolated_map = std::vector<std::pair<std::string, bloblang::interpolation>>;

inline bool reads_body(const interpolated_map& map) {
  return std::ranges::any_of(map, [](const auto& entry) { return entry.second.reads_body(); });
}

}  // namespace eddy::fields
