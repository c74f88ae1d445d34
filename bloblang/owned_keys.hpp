#pragma once

#include <optional>
#include <span>

#include "bloblang/named_keys.hpp"
#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// Adds what a mapping's statements say to `keys.owned` and `keys.read_first`.
void find_owned_keys(std::span<const syntax::statement> statements, named_keys& keys);

/// Adds the metadata keys that an interpolated query reads to `keys.read_first`.
void find_keys_read(const syntax::node& query, named_keys& keys);

/// For the right of `meta = ...`, if it plainly carries all other keys over: those that it removes.
std::optional<std::vector<std::string>> keys_removed_by(const syntax::node& query);

}  // namespace eddy::bloblang
