#pragma once

#include <span>
#include <string>
#include <string_view>

namespace eddy::html {

/// Replaces character references as a browser does. Unknown ones stay as they are.
std::string unescape(std::string_view text);

/// Removes tags, comments, and the content of scripts, styles and the like. The result is still
/// HTML, so its text is escaped. Harmless elements named in `kept` stay, without their attributes.
std::string strip(std::string_view text, std::span<const std::string> kept = {});

}  // namespace eddy::html
