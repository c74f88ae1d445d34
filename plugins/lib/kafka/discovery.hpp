#pragma once

#include <map>
#include <string>

#include "core/base/error.hpp"
#include "plugins/lib/kafka/library.hpp"

namespace eddy::kafka {

/// Partitions that a followed topic has gained, and where to start in each.
using discovery = result<std::map<std::int32_t, std::int64_t>>;

/// Blocks. It looks past the first `known` partitions. With none known, each starts at its end.
discovery discover(rd_kafka_t* handle, const std::string& topic, std::size_t known);

}  // namespace eddy::kafka
