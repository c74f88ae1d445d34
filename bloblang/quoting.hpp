#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy::bloblang {

/// `text` as a string literal, which Bloblang writes as Go does.
std::string quote(std::string_view text);

/// What a literal in double quotes, single quotes or backticks stands for. Nothing if it is
/// malformed.
std::optional<std::string> unquote(std::string_view literal);

}  // namespace eddy::bloblang
