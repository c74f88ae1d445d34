#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "core/config/load.hpp"

namespace eddy::config::test {

inline load_options with_variables(std::map<std::string, std::string> variables) {
  return {.variables = [variables = std::move(variables)](const std::string& name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional{found->second};
  }};
}

/// A tree on one line, with each scalar in angle brackets.
inline std::string outline(const node& value) {
  if (value.is_null()) return "null";
  if (value.is_scalar()) return '<' + value.text + '>';
  std::string inside;
  for (const auto& child : value.children) {
    if (!inside.empty()) inside += ", ";
    if (value.is_map()) inside += child.key + ": ";
    inside += outline(child);
  }
  return value.is_map() ? '{' + inside + '}' : '[' + inside + ']';
}

/// The problems that a user would see, or the tree when there are none.
inline std::string loaded(std::string_view yaml, const load_options& options = with_variables({})) {
  diagnostics problems;
  const auto root = load_text(yaml, options, problems);
  return problems.empty() ? outline(root.value()) : problems.to_string();
}

}  // namespace eddy::config::test
