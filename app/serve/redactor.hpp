#pragma once

#include <string>
#include <string_view>

#include "core/http/credentials.hpp"
#include "core/redaction/known_secrets.hpp"

namespace eddy::app {

/// Takes secrets out of what a test shows and logs.
struct redactor : redaction::known_secrets {
  /// Without the secrets, and no longer than a person would read.
  std::string excerpt(std::string_view text) const;
};

/// Masks the fields that are named like a credential.
std::string without_credentials(std::string text, const credential_names& names);

}  // namespace eddy::app
