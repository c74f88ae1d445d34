#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace eddy {

/// Picks a "did you mean" suggestion: the candidate that `word` is most likely a misspelling or a
/// part of. Returns nullopt if none is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace eddy
