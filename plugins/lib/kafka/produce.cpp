#include "plugins/lib/kafka/produce.hpp"

namespace eddy::kafka {

rd_kafka_resp_err_t produce_record(rd_kafka_t* handle, rd_kafka_topic_t* topic,
                                   std::int32_t partition, const record& outgoing, void* opaque) {
  auto* headers = rd_kafka_headers_new(outgoing.headers.size());
  for (const auto& [name, content] : outgoing.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), content ? content->data() : nullptr,
                        content ? std::ssize(*content) : 0);
  }
  const auto& bytes = outgoing.body->bytes;
  const auto key = outgoing.key ? std::string_view{*outgoing.key} : std::string_view{};
  const auto* content = outgoing.tombstone ? nullptr : bytes.data();
  const auto code = rd_kafka_producev(
      handle, RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION, partition, RD_KAFKA_VTYPE_KEY,
      key.data(), key.size(), RD_KAFKA_VTYPE_VALUE, content, outgoing.tombstone ? 0 : bytes.size(),
      RD_KAFKA_VTYPE_TIMESTAMP, outgoing.timestamp_ms, RD_KAFKA_VTYPE_HEADERS, headers,
      RD_KAFKA_VTYPE_OPAQUE, opaque, RD_KAFKA_VTYPE_END);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) rd_kafka_headers_destroy(headers);
  return code;
}

}  // namespace eddy::kafka
