#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/http/http_request.hpp"

namespace eddy {

/// Where a name stands. `key` and `code` are credentials in a URL, but seldom in a document.
enum class name_place : std::uint8_t {
  parameter,  ///< A header, or a key of a URL or a form.
  document,   ///< A field of JSON or XML.
};

/// Tells by its name whether a header, parameter or field holds a credential.
struct credential_names {
  /// Names from the config, beside the well-known ones. Letter case does not matter.
  std::vector<std::string> extra;
  /// Headers with what eddy itself has issued, which is not forwarded either.
  std::vector<std::string> own;
  /// Names that only look like those of credentials. `extra` outranks them.
  std::vector<std::string> exempt;

  /// Whether a header, query key or metadata key of this name is left out of all that is stored.
  bool contains(std::string_view name) const;
  /// Whether a record or a log masks the value. This covers doubtful names too, such as `code`: a
  /// mask can be seen, while a key that the journal left out would be missed by its service.
  bool masks(std::string_view name, name_place place) const;

  bool appear_in(const named_values& parameters) const;
  /// As `contains`, or whether the value has a credential in it, as the URL in a Referer may.
  bool appear_in(std::string_view name, std::string_view content) const;
  /// Whether it is among the config's own names.
  bool listed(std::string_view name) const;
  bool exempts(std::string_view name) const;
};

}  // namespace eddy
