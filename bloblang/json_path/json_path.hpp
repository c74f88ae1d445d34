#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "bloblang/execution.hpp"

namespace eddy::bloblang::json_path {

/// What `$` and `@` stand for.
struct place {
  execution& run;
  const value& root;
  const value& current;
};

/// A path, or an expression of paths. It gives nothing for a missing key or a wrong type.
using term = std::function<std::optional<value>(const place&)>;

/// A refusal gives the position, and quotes nothing.
attempt<term> compile(std::string_view source);

}  // namespace eddy::bloblang::json_path
