#pragma once

#include "plugins/lib/kafka/library.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// Hands a record to librdkafka, which borrows its body until the report that carries `token`.
rd_kafka_resp_err_t produce_record(rd_kafka_t* handle, rd_kafka_topic_t* topic,
                                   const record& outgoing, void* token);

}  // namespace eddy::kafka
