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

  /// The keys that the config sets. No query parameter or cookie can supply them.
  names set;
  /// The keys in `set` that no request header can supply either.
  names headers;
  /// One test for each `extract_headers`: whether it takes this key, or this header by its
  /// canonical name, from an upstream's response.
  std::vector<std::function<bool(std::string_view)>> extracted;

  bool is_extracted(std::string_view key) const {
    return std::ranges::any_of(extracted, [&](const auto& takes) { return takes(key); });
  }
};

}  // namespace eddy
