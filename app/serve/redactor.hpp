#pragma once

#include <string>
#include <string_view>

#include "core/http/credentials.hpp"
#include "core/redaction/known_secrets.hpp"

namespace eddy::app {

/// Masks secrets in the report and the log of a test run.
struct redactor : redaction::known_secrets {
  /// Returns the first 4 KiB of `text`, with the secrets masked.
  std::string excerpt(std::string_view text) const;
};

/// Masks the fields that are named like a credential.
std::string without_credentials(std::string text, const credential_names& names);

}  // namespace eddy::app
