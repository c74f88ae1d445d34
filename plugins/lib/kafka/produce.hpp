#pragma once

#include "plugins/lib/kafka/librdkafka.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// Gives a record to librdkafka, which borrows the body until the delivery report with `opaque`.
rd_kafka_resp_err_t produce_record(rd_kafka_t* handle, rd_kafka_topic_t* topic,
                                   std::int32_t partition, const record& outgoing, void* opaque);

}  // namespace eddy::kafka
