#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::fields {

/// What the `redact` processor and the `redact` field of `tap` both declare.
struct redaction_settings {
  std::vector<std::string> fields;
  std::vector<std::string> patterns;
  redaction::action action = redaction::action::mask;
  std::string key;

  static void describe(config::spec<redaction_settings>& spec);

  /// Throws std::invalid_argument for settings that `describe` refuses.
  redaction::rules compile() const;
};

}  // namespace eddy::fields
