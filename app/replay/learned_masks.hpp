#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>

#include "core/redaction/redactor.hpp"
#include "plugins/lib/compare/reply.hpp"

namespace eddy::app {

/// Remembers the fields that the archive hides at each endpoint, in bounded memory. A field of the
/// same name at another endpoint may be no secret, and masking it would hide its regressions.
class learned_masks {
 public:
  /// Makes `rules` hide what `recorded` hides, and what earlier records of the endpoint did.
  /// That leaves out a text of which `recorded` masks only a part, so that the rest is compared.
  void apply(const std::string& endpoint, const compare::reply& recorded, redaction::rules& rules);

  /// Returns the values of a live response that are compared but must not be shown, with all that
  /// is in them. They have a name that the archive hides somewhere, and `recorded` does not show
  /// them to be harmless.
  std::set<const value*> withheld(const compare::reply& live, const compare::reply& recorded) const;

 private:
  std::map<std::string, std::set<std::string>> by_endpoint_;
  /// The names that are hidden at any endpoint, and whether only a part of the text was.
  std::map<std::string, bool> names_;
  std::size_t count_ = 0;
};

}  // namespace eddy::app
