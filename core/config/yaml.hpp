#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"
#include "core/config/source_text.hpp"

namespace eddy::config {

/// Limits on a config's tree, with its aliases expanded.
inline constexpr std::size_t max_depth = 128;
inline constexpr std::size_t max_nodes = 200'000;
inline constexpr std::size_t max_text_bytes = std::size_t{32} << 20U;

class expander;

/// Parses one document, applying aliases and merge keys. Expands variables unless `variables` is
/// null. Returns nothing after reporting a fatal error.
std::optional<node> parse_yaml(const source_text& source, const expander* variables,
                               diagnostics& problems);

/// Parses `text` if it is exactly one flow list, flow map or quoted string. Every node gets the
/// position `where`. Variables are not expanded.
std::optional<node> parse_flow_value(std::string_view text, const position& where);

}  // namespace eddy::config
