#pragma once

#include <optional>
#include <span>

#include "bloblang/named_keys.hpp"
#include "bloblang/syntax.hpp"

/// Finds which metadata keys a mapping reads and sets, from its syntax tree.
namespace eddy::bloblang {

/// Fills in `keys.owned` and `keys.read_first` from a mapping's statements.
void find_owned_keys(std::span<const syntax::statement> statements, named_keys& keys);

/// Adds the metadata keys that an interpolated query reads to `keys.read_first`.
void find_keys_read(const syntax::node& query, named_keys& keys);

/// Analyses the query of `meta = ...`. If it clearly keeps all keys but some named ones, returns
/// those names. Otherwise returns nullopt.
std::optional<std::vector<std::string>> keys_removed_by(const syntax::node& query);

}  // namespace eddy::bloblang
