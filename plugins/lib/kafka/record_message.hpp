#pragma once

#include "core/message/message.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"

namespace eddy::kafka {

/// The record's value, with its headers and its place as metadata. With `multi_header` each header
/// is a list of all its values, and otherwise its last value, or its first if the record stems from
/// an HTTP request.
message message_of(const fetched_record& record, std::shared_ptr<const exchange> origin,
                   bool multi_header);

/// That of the request that an eddy wrote this record for.
std::optional<request_id> request_id_of(const fetched_record& record);

}  // namespace eddy::kafka
