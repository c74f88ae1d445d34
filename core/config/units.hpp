#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.hpp"

namespace eddy::config {

/// Parses "300ms", "1h30m", "7d", "-1s" or "0". Returns nothing if malformed or out of range.
std::optional<duration> parse_duration(std::string_view text);

/// As `parse_duration`, but refuses days, as Go and Bento's Bloblang do.
std::optional<duration> parse_go_duration(std::string_view text);

/// Returns the shortest usual spelling, as in "1m30s" or "250ms".
std::string format_duration(duration span);

/// Parses "1048576", "16MiB" or "1.5 MB". The unit's letter case does not matter.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Uses the largest unit that divides `bytes`, as in "16MiB".
std::string format_size(std::uint64_t bytes);

}  // namespace eddy::config
