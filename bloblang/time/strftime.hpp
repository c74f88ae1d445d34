#pragma once

#include <string>
#include <string_view>

#include "bloblang/outcome.hpp"

/// Time formats in C's style, in English, with `%f` for microseconds and `%:z` for `+01:00`.
namespace eddy::bloblang {

/// Fails if a field is wider than 1024 characters.
fallible<std::string> format_with_strftime(timestamp moment, std::string_view format);

fallible<timestamp> parse_with_strptime(std::string_view text, std::string_view format);

}  // namespace eddy::bloblang
