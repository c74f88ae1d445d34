#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace eddy::config {

/// Looks up an environment variable. Returns nothing if it is unset.
using environment = std::function<std::optional<std::string>(const std::string& name)>;

std::optional<std::string> process_environment(const std::string& name);

/// Looks up a variable for a running mapping, and adds it to `variables_read`. Returns null if it
/// is unset.
const char* read_variable(const std::string& name);

/// Returns the value of each variable that a mapping has read, by name. Any of them may be secret.
std::map<std::string, std::string> variables_read();

/// One `${NAME}`, `${NAME:default}` or `${{NAME}}` in a text.
struct reference {
  std::size_t offset = 0;
  std::string_view written;
  std::string_view name;
  std::optional<std::string_view> fallback;
  /// Whether doubled braces make the reference literal text.
  bool escaped = false;
};

/// Returns the references in order. A reference cannot span lines, and `${! ... }` is not one.
std::vector<reference> find_references(std::string_view text);

}  // namespace eddy::config
