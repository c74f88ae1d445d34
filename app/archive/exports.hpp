#pragma once

#include <string>
#include <string_view>

#include "plugins/lib/archive/record.hpp"

/// Records in the forms that other tools read.
namespace eddy::app {

/// An HTTP Archive 1.2 is its start, its entries with commas between, and its end.
std::string har_start();
std::string har_entry(const archive::record& one);
inline constexpr std::string_view har_end = "\n]}}\n";

/// Returns a shell command that sends the request as it was recorded, masks included.
std::string curl_invocation(const archive::record& one);

/// Returns one line for a POSIX shell. It is a comment if the request is not whole.
std::string curl_command(const archive::record& one);

bool has_host(const archive::record& one);

/// Returns the URL that the caller asked for. Unless it `has_host`, that is on `localhost`.
std::string url_of(const archive::record& one);

}  // namespace eddy::app
