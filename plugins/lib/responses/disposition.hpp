#pragma once

#include <string>
#include <string_view>

namespace eddy::responses {

/// A Content-Disposition (RFC 6266) for any text as a name. Folders are left out of it, and if
/// nothing else remains, `fallback` is used.
std::string attachment_disposition(std::string_view name, std::string_view fallback);

}  // namespace eddy::responses
