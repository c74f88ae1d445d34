#pragma once

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace eddy {

/// The metadata keys that belong to a config, and which a caller therefore cannot supply.
struct owned_keys {
  using names = std::set<std::string, std::less<>>;

  /// No query parameter or cookie supplies these.
  names set;
  /// Those of them that no request header supplies either.
  names headers;
  /// Each tells whether a key, or a header by its canonical name, stands for a header of a
  /// service's answer.
  std::vector<std::function<bool(std::string_view)>> extracted;

  bool is_extracted(std::string_view key) const {
    return std::ranges::any_of(extracted, [&](const auto& takes) { return takes(key); });
  }
};

}  // namespace eddy
