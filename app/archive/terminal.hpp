#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// Prints archived text, which anyone may have written, so that a terminal only shows it.
namespace eddy::app {

/// Escapes the characters that steer a terminal or reorder a line, as JSON would. Line breaks and
/// tabs stay.
std::string harmless(std::string_view text);

/// As `harmless`, for a text that must stay on one line of at most `width` characters.
std::string one_line(std::string_view text, std::size_t width);

/// Such as `0.42ms`, `12ms` or `1.5s`.
std::string format_milliseconds(double span);

/// Such as `12.5%`. Only none is `0%`.
std::string format_share(std::size_t part, std::size_t whole);

/// Lines up rows under the first. `alignment` has `l` or `r` for each column.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment);

/// Writes to standard output. Throws std::runtime_error on failure.
void print_now(std::string_view text);

}  // namespace eddy::app
