#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy::bloblang {

/// Returns `text` as a string literal, escaped as in Go.
std::string quote(std::string_view text);

/// Decodes a literal in double quotes, single quotes or backticks. Returns nullopt if it is
/// malformed.
std::optional<std::string> unquote(std::string_view literal);

}  // namespace eddy::bloblang
