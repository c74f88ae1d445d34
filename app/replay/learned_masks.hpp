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
  void apply(const std::string& endpoint, const compare::reply& recorded, redaction::rules& rules);

 private:
  std::map<std::string, std::set<std::string>> by_endpoint_;
  std::size_t count_ = 0;
};

}  // namespace eddy::app
