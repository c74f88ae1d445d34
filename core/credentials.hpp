#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/http_request.hpp"

namespace eddy {

/// Tells by its name whether a header, query key or metadata key holds a credential.
struct credential_names {
  /// Names from the config, beside the well-known ones. Letter case does not matter.
  std::vector<std::string> extra;
  /// Headers with what eddy itself has issued, which is not forwarded either.
  std::vector<std::string> own;
  /// Names that only look like those of credentials. `extra` outranks them.
  std::vector<std::string> exempt;

  bool contains(std::string_view name) const;
  bool appear_in(const named_values& parameters) const;
  /// For a text that may be a URL, as a Referer is.
  bool appear_in_query(std::string_view url) const;
  /// Whether it is among the config's own names.
  bool listed(std::string_view name) const;
};

}  // namespace eddy
