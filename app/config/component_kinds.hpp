#pragma once

#include <string_view>
#include <vector>

#include "core/config/schema.hpp"

namespace eddy::app {

/// One kind of component, such as inputs, for the reference and the JSON Schema.
struct component_kind {
  /// As in "rate limit".
  std::string_view name;
  std::string_view title;
  bool takes_processors = false;
  /// Sorted by name. Includes `resource` if this kind can be a reference.
  std::vector<const config::schema*> components;
};

const std::vector<component_kind>& component_kinds();

}  // namespace eddy::app
