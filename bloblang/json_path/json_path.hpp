#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "bloblang/execution.hpp"

namespace eddy::bloblang::json_path {

/// The values that `$` and `@` stand for while a JSONPath is evaluated.
struct place {
  execution& run;
  const value& root;
  const value& current;
};

/// A compiled JSONPath expression. It returns nullopt for a missing key or a wrong type.
using term = std::function<std::optional<value>(const place&)>;

/// Compiles a JSONPath. A failure gives the position, and quotes nothing.
attempt<term> compile(std::string_view source);

}  // namespace eddy::bloblang::json_path
