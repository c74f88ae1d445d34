#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

/// The keys that lead into a document. In an array a key is an index, `*` reads from every item,
/// and `-` appends one.
using path = std::vector<std::string>;
using path_view = std::span<const std::string>;

/// Splits at the dots. Within a key, `~1` stands for a dot and `~0` for a tilde. Returns nothing if
/// no document can be that deep.
std::optional<path> split_path(std::string_view dotted);

/// Prepares an argument as a `path`.
fallible<std::shared_ptr<const void>> prepare_path(const value& argument);

/// Returns the value at the path, or nullopt if there is none.
std::optional<value> find_at(const value& document, path_view keys);

/// Returns the value at the path, or null if there is none.
inline value get_at(const value& document, path_view keys) {
  auto found = find_at(document, keys);
  return found ? std::move(*found) : value{};
}

/// Sets the value at the path, and creates objects where the path is missing or null. Only the
/// containers on the path are copied, and only if they are shared. After a failure, the document
/// must be discarded.
fallible<void> set_at(value& document, path_view keys, value content);

/// Removes the value at the path, if there is one.
void erase_at(value& document, path_view keys);

}  // namespace eddy::bloblang
