#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"
#include "core/config/source_text.hpp"

namespace eddy::config {

/// These count what aliases expand to.
inline constexpr std::size_t max_depth = 128;
inline constexpr std::size_t max_nodes = 200'000;
inline constexpr std::size_t max_text_bytes = std::size_t{32} << 20U;

enum class scalar_role : std::uint8_t { key, value, flow_item };

/// Stands between a text and the YAML parser: it may hide parts of the text, and it makes each
/// scalar's node.
class scalar_filter {
 public:
  struct outcome {
    node value;
    /// Whether `value` is a list whose items take the scalar's place in the list around it.
    bool spliced = false;
  };

  virtual ~scalar_filter() = default;

  /// What the parser reads. It has the length and the line breaks of the source.
  virtual std::string_view yaml() const = 0;
  virtual outcome convert(const traced_scalar& scalar, scalar_role role,
                          const position& where) const = 0;
};

/// Parses one document, applying aliases and merge keys.
std::optional<node> parse_yaml(const source_text& source, const scalar_filter& filter,
                               diagnostics& problems);

/// Reads `text` if it is exactly one flow list, flow map or quoted string, and puts every node of
/// it at `where`. Variables in it are not expanded.
std::optional<node> parse_flow_value(std::string_view text, const position& where);

}  // namespace eddy::config
