#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/spec.hpp"

namespace eddy::fields {

/// The `metadata` field of an output that sends all metadata by default.
struct metadata_exclusions {
  std::vector<std::string> exclude_prefixes;

  static void describe(config::spec<metadata_exclusions>& spec) {
    spec.field("exclude_prefixes", &metadata_exclusions::exclude_prefixes,
               "Metadata keys that start with one of these prefixes are left out.");
  }

  bool excludes(std::string_view key) const {
    return std::ranges::any_of(
        exclude_prefixes, [key](const std::string& prefix) { return key.starts_with(prefix); });
  }
};

}  // namespace eddy::fields
