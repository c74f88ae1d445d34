#pragma once

#include <map>
#include <string>

#include "core/base/error.hpp"
#include "plugins/lib/kafka/librdkafka.hpp"

namespace eddy::kafka {

/// The new partitions of a topic that is read without a group, with the start offset of each.
using discovery = result<std::map<std::int32_t, std::int64_t>>;

/// Finds the partitions after the first `known`, and blocks. If `known` is zero, each starts at its
/// end. Otherwise each starts at its beginning.
discovery discover(rd_kafka_t* handle, const std::string& topic, std::size_t known);

}  // namespace eddy::kafka
