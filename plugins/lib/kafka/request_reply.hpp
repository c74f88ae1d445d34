#pragma once

#include "core/http/http_response.hpp"
#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"
#include "plugins/lib/kafka/producer.hpp"

/// Requests and replies as records. The headers that route them are Spring Kafka's.
namespace eddy::kafka {

/// Bytes that a reply repeats.
inline constexpr std::string_view correlation_header = "kafka_correlationId";

/// Asks for a reply under a new ID, in place of whatever the record's headers said about one.
void make_request(record& outgoing, const std::string& reply_topic);

std::string correlation_id_of(const record& request);

bool asks_for_reply(const fetched_record& incoming);

/// It fails if the request names no topic or partition that can exist.
result<record> make_reply(const fetched_record& request, const http_response& answer);

/// What the reply means for the delivery of `request`.
outcome outcome_of(fetched_record reply, const message& request);

}  // namespace eddy::kafka
