#pragma once

#include <string>
#include <string_view>

namespace eddy::responses {

/// Returns a Content-Disposition value (RFC 6266) that downloads a file as `name`, which may be any
/// text. Folders are stripped from the name. If nothing remains, `fallback` is used.
std::string attachment_disposition(std::string_view name, std::string_view fallback);

}  // namespace eddy::responses
