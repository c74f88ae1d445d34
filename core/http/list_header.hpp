#pragma once

#include <algorithm>
#include <iterator>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "core/http/header_block.hpp"

namespace eddy {

/// Returns the items of a comma-separated header such as Vary, from all of its lines, in order.
inline std::vector<std::string_view> list_items(const header_block& headers,
                                                std::string_view name) {
  std::vector<std::string_view> items;
  for (const auto& field : headers) {
    if (!equal_ignoring_case(field.name, name)) continue;
    std::ranges::copy(split_list(field.value, ','), std::back_inserter(items));
  }
  return items;
}

}  // namespace eddy
