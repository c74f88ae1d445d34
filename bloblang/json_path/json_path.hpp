#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "bloblang/execution.hpp"

namespace eddy::bloblang::json_path {

/// The values that `$` and `@` stand for while a JSONPath is evaluated.
struct eval_context {
  execution& run;
  const value& root;
  const value& current;
};

/// A compiled JSONPath expression. It returns nullopt for a missing key or a wrong type.
using term = std::function<std::optional<value>(const eval_context&)>;

/// Compiles a JSONPath. A failure gives the position, and quotes nothing.
fallible<term> compile(std::string_view source);

}  // namespace eddy::bloblang::json_path
