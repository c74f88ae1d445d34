#pragma once

#include <string>
#include <string_view>

#include "core/error.hpp"

namespace eddy {

/// In lower case. Empty if the Content-Type has none.
std::string charset_of(std::string_view content_type);

/// A failure is `fault::invalid`.
result<std::string> to_utf8(std::string_view bytes, const std::string& charset);

}  // namespace eddy
