#pragma once

#include "core/message/message.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"

namespace eddy::kafka {

/// How an input turns a record into metadata.
struct record_keys {
  /// Whether each header becomes a list of its values.
  bool multi_header = false;
  const char* timestamp_ms_key = "kafka_timestamp_unix_ms";
};

/// Converts a record to a message. Its headers, key, topic, partition and offset become metadata.
///
/// Without `multi_header`, a repeated header gives its last value, or its first if the record came
/// from an HTTP request.
message message_of(const fetched_record& record, std::shared_ptr<const exchange> origin,
                   const record_keys& naming);

/// Returns the request ID in the record's `eddy_request_id` header, if it has a valid one.
std::optional<request_id> request_id_of(const fetched_record& record);

}  // namespace eddy::kafka
