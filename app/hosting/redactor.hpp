#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/credentials.hpp"

namespace eddy::app {

/// Takes secrets out of what a test shows and logs.
class redactor {
 public:
  /// One of a few characters is passed over: it would be found in any text.
  void add(std::string_view secret);

  /// Without the secrets, and no longer than a person would read.
  std::string excerpt(std::string_view text) const;

 private:
  /// The longest first, so that none is left in part.
  std::vector<std::string> secrets_;
};

/// Masks the fields that are named like a credential.
std::string without_credentials(std::string text, const credential_names& names);

}  // namespace eddy::app
