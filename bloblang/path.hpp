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

/// Prepares an argument as a `path`, split at its dots. Within a key, `~1` stands for a dot and
/// `~0` for a tilde.
attempt<std::shared_ptr<const void>> prepare_path(const value& argument);

/// Nothing if there is no such place.
std::optional<value> find_at(const value& document, path_view keys);

/// Null if there is no such place.
inline value get_at(const value& document, path_view keys) {
  auto found = find_at(document, keys);
  return found ? std::move(*found) : value{};
}

/// Makes objects in place of what is missing or null on the way. Only the containers on the path
/// are copied, and only if they are shared. After a refusal the document is good for nothing.
attempt<void> set_at(value& document, path_view keys, value content);

/// Does nothing if there is no such place.
void erase_at(value& document, path_view keys);

}  // namespace eddy::bloblang
