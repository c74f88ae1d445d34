#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace eddy {

/// The candidate that `word` is most likely a misspelling or a part of, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace eddy
