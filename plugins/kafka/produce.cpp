#include "plugins/kafka/produce.hpp"

namespace eddy::kafka {

rd_kafka_resp_err_t produce_record(rd_kafka_t* handle, rd_kafka_topic_t* topic,
                                   const record& outgoing, void* token) {
  auto* headers = rd_kafka_headers_new(outgoing.headers.size());
  for (const auto& [name, content] : outgoing.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), content.data(),
                        std::ssize(content));
  }
  const auto& bytes = outgoing.body->bytes;
  const auto* key = outgoing.key.empty() ? nullptr : outgoing.key.data();
  const auto* content = outgoing.tombstone ? nullptr : bytes.data();
  const auto code = rd_kafka_producev(
      handle, RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION,
      outgoing.partition.value_or(RD_KAFKA_PARTITION_UA), RD_KAFKA_VTYPE_KEY, key,
      outgoing.key.size(), RD_KAFKA_VTYPE_VALUE, content, bytes.size(), RD_KAFKA_VTYPE_HEADERS,
      headers, RD_KAFKA_VTYPE_OPAQUE, token, RD_KAFKA_VTYPE_END);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) rd_kafka_headers_destroy(headers);
  return code;
}

}  // namespace eddy::kafka
