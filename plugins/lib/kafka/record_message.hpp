#pragma once

#include "core/message/message.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"

namespace eddy::kafka {

/// Converts a record to a message. Its headers, key, topic, partition and offset become metadata.
///
/// With `multi_header`, each header is a list of all its values. Otherwise a repeated header gives
/// its last value, or its first if the record came from an HTTP request.
message message_of(const fetched_record& record, std::shared_ptr<const exchange> origin,
                   bool multi_header);

/// Returns the request ID in the record's `eddy_request_id` header, if it has a valid one.
std::optional<request_id> request_id_of(const fetched_record& record);

}  // namespace eddy::kafka
