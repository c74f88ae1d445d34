#pragma once

#include <string>
#include <string_view>

namespace eddy::artifacts {

/// By the extension's entry in /etc/mime.types, or `application/octet-stream`. The first call
/// blocks to read that file.
std::string media_type_of(std::string_view name);

}  // namespace eddy::artifacts
