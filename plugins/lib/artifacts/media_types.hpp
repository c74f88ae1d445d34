#pragma once

#include <string>
#include <string_view>

namespace eddy::artifacts {

/// Returns the media type that /etc/mime.types gives for the name's extension, or
/// `application/octet-stream`. The first call blocks to read that file.
std::string media_type_of(std::string_view name);

}  // namespace eddy::artifacts
