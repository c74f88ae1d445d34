#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plugins/lib/archive/block.hpp"

/// The names of segments in a bucket: `LAST_FIRST_NAME`, with the times of the last and the first
/// record. A listing alone thus tells which segments a time range needs, and can start at the first
/// of them.
namespace eddy::archive {

std::string shipped_name(std::string_view segment_name, time_span times);

/// Returns times that include those of all its records, or nothing if `name` is no segment's.
std::optional<time_span> times_in_shipped_name(std::string_view name);

/// Returns text that sorts before the name of every segment with a record from `time` on.
std::string before_shipped_names(std::int64_t time);

/// Returns `prefix` as a folder: empty, or with one slash at its end.
std::string as_key_prefix(std::string_view prefix);

}  // namespace eddy::archive
