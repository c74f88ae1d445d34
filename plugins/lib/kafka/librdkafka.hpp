#pragma once

#include <memory>
#include <string>

#include <librdkafka/rdkafka.h>

#include "core/http/http_request.hpp"

/// Owning pointers and helpers for librdkafka's C API, shared by producers and consumers.
namespace eddy::kafka {

template <auto Destroy>
struct destroy_with {
  void operator()(auto* object) const { Destroy(object); }
};

template <class T, auto Destroy>
using owned = std::unique_ptr<T, destroy_with<Destroy>>;

using owned_conf = owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using owned_event = owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using owned_list = owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using owned_queue = owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using owned_topic = owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

/// Both throw std::runtime_error with librdkafka's reason if it refuses the settings.
owned_conf make_conf(const named_values& properties, int events);
rd_kafka_t* make_handle(rd_kafka_type_t type, owned_conf conf);

/// Returns the text of an error event, with a hint if the cause is a known librdkafka bug.
std::string event_error_text(rd_kafka_event_t* event);

/// The result of a metadata request for one topic.
struct topic_metadata {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  int partitions = 0;
};

inline constexpr int cluster_timeout_ms = 5000;

/// Requests a topic's metadata, and blocks.
topic_metadata fetch_metadata(rd_kafka_t* handle, const char* topic);

}  // namespace eddy::kafka
