#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/http/http_request.hpp"

namespace eddy {

/// Where a name appears. `key` and `code` are credentials in a URL, but seldom in a document.
enum class name_context : std::uint8_t {
  parameter,  ///< A header, or a key of a URL or a form.
  document,   ///< A field of JSON or XML.
};

/// Decides from its name whether a header, parameter or field holds a credential.
struct credential_names {
  /// Names from the config, in addition to the well-known ones. Letter case does not matter.
  std::vector<std::string> extra;
  /// Headers that carry credentials which eddy itself issued. These are not forwarded upstream.
  std::vector<std::string> own;
  /// Names that only look like credentials. `extra` takes precedence.
  std::vector<std::string> exempt;

  /// Whether a header, query key or metadata key of this name is left out of everything stored.
  bool contains(std::string_view name) const;
  /// Whether records and logs mask the value. Unlike `contains`, this covers doubtful names such as
  /// `code`. A wrong mask is visible and harmless, but a key wrongly left out of the journal would
  /// never reach the upstream.
  bool masks(std::string_view name, name_context where) const;

  /// Whether `contains` is true for the name of any parameter.
  bool found_in(const named_values& parameters) const;
  /// Whether the name is a credential's, or the value embeds one, as the URL in a Referer may.
  bool found_in(std::string_view name, std::string_view content) const;
  /// Whether the name is in `extra`.
  bool listed(std::string_view name) const;
  bool exempts(std::string_view name) const;
};

}  // namespace eddy
