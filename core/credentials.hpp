#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace eddy {

/// Tells by its name whether a header, query key or metadata key holds a credential.
struct credential_names {
  /// Names from the config, beside the well-known ones. Letter case does not matter.
  std::vector<std::string> extra;

  bool contains(std::string_view name) const;
  /// Whether it is among the config's own names.
  bool listed(std::string_view name) const;
};

}  // namespace eddy
