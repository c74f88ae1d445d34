#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/node.hpp"

namespace eddy::config {

/// A config's text without a byte order mark and with every line break as LF.
class source_text {
 public:
  explicit source_text(std::string_view raw);

  std::string_view text() const { return text_; }
  position position_of(std::size_t offset) const;
  /// Returns the whole line that holds `offset`.
  std::string_view line_at(std::size_t offset) const;

 private:
  std::string text_;
  std::vector<std::size_t> line_starts_;
};

enum class scalar_style : std::uint8_t { plain, single_quoted, double_quoted, block };

/// A parsed scalar, tied back to the YAML that it was parsed from.
struct traced_scalar {
  std::string text;
  scalar_style style = scalar_style::plain;
  /// For each byte of `text`, its offset in the YAML. Approximate for white space only.
  std::vector<std::size_t> origins;
};

/// Finds where each byte of a scalar's `text` is written, given the scalar's `start` in `yaml`.
/// Skips indentation, folded lines and escapes.
traced_scalar trace_scalar(std::string_view yaml, std::size_t start, std::string_view text);

}  // namespace eddy::config
