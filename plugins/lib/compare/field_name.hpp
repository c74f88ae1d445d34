#pragma once

#include <string>
#include <string_view>

namespace eddy::compare {

/// Whether an object's key is an ID, for which a field's name has `*`.
bool is_id_key(std::string_view key);

/// Returns one spelling for a field's path in a record's `redacted` and its name in a difference.
/// It is in lower case, with `*` for an ID, and without `[]` and empty steps.
std::string normal_path(std::string_view path);

/// Returns the last step of the `normal_path`, cut short since a record may cut a long name.
std::string last_step(std::string_view path);

}  // namespace eddy::compare
