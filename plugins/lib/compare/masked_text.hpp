#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

/// Texts in which `***` stands for a hidden span.
namespace eddy::compare {

/// A text, and whether its stars may be masks.
struct masked_text {
  std::string_view text;
  bool has_masks = false;
};

/// Whether two texts can be the same apart from what their masks hide. A mask stands for the other
/// text's characters only where that has no stars of its own.
bool equal_outside_masks(masked_text left, masked_text right);

/// Returns `text` without the masked fields, such as `ssn=***`, for whose name `is_removed` is
/// true, and without any of the punctuation that a removal may take with it.
std::string without_removed_fields(std::string_view text,
                                   const std::function<bool(std::string_view)>& is_removed);

std::size_t count_masks(std::string_view text);

}  // namespace eddy::compare
