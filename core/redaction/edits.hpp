#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace eddy::redaction {

/// A list of replacements to make in one text. They may be added in any order, and may overlap.
class edits {
 public:
  struct edit {
    std::uint32_t offset;
    std::uint32_t size;
    std::uint32_t replacement_offset;
    std::uint32_t replacement_size;
  };

  explicit edits(std::string_view text) : text_{text} {}

  /// `span` must be a view into the text.
  void replace(std::string_view span, std::string_view replacement);

  /// Returns the edits in text order. Overlapping spans are merged, and keep the first one's
  /// replacement.
  const std::vector<edit>& merged();

  std::string_view replacement_of(const edit& one) const {
    return std::string_view{replacements_}.substr(one.replacement_offset, one.replacement_size);
  }

  std::size_t edited_size();

  /// Returns the edited text, or nullopt if there are no edits.
  std::optional<std::string> apply();

 private:
  std::string_view text_;
  std::vector<edit> edits_;
  std::string replacements_;
  bool in_order_ = true;
};

}  // namespace eddy::redaction
