#pragma once

#include "core/http/http_response.hpp"
#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"
#include "plugins/lib/kafka/producer.hpp"

/// Request-reply over Kafka. The routing headers are those of Spring Kafka.
namespace eddy::kafka {

/// Opaque bytes that a reply copies from its request.
inline constexpr std::string_view correlation_header = "kafka_correlationId";

/// Adds the reply topic and a new correlation ID, replacing any routing headers in the record.
void make_request(record& outgoing, const std::string& reply_topic);

/// Returns the ID that `make_request` added.
std::string correlation_id_of(const record& request);

bool asks_for_reply(const fetched_record& incoming);

/// Builds the reply record. Fails if the request's reply topic or partition is malformed.
result<record> make_reply(const fetched_record& request, const http_response& answer);

/// Converts a reply into the outcome of delivering `request`. A status of 300 or more is a failure.
outcome outcome_of(fetched_record reply, const message& request);

}  // namespace eddy::kafka
