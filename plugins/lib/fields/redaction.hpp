#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::fields {

/// The fields shared by the `redact` processor and the `redact` field of `tap`.
struct redaction_settings {
  std::vector<std::string> fields;
  std::vector<std::string> patterns;
  redaction::action action = redaction::action::mask;
  std::string key;

  static void describe(config::spec<redaction_settings>& spec);

  /// Builds the redaction rules. Throws std::invalid_argument for a bad field path or pattern.
  redaction::rules compile() const;
};

}  // namespace eddy::fields
