#include "plugins/lib/kafka/fetched_record.hpp"

#include <algorithm>
#include <ranges>

#include <librdkafka/rdkafka.h>

#include "core/base/text.hpp"
#include "plugins/lib/kafka/content_headers.hpp"

namespace eddy::kafka {
namespace {

std::optional<std::string> copy_of(const void* bytes, std::size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string{static_cast<const char*>(bytes), size};
}

}  // namespace

std::optional<std::string_view> fetched_record::header(std::string_view name) const {
  const auto last_first = headers | std::views::reverse;
  const auto found = std::ranges::find_if(
      last_first, [name](const auto& one) { return equal_ignoring_case(one.first, name); });
  if (found == last_first.end()) return std::nullopt;
  return found->second;
}

fetched_record decode(const rd_kafka_message_t& raw) {
  constexpr std::size_t record_overhead = 384;
  fetched_record record{.offset = raw.offset,
                        .timestamp_ms = rd_kafka_message_timestamp(&raw, nullptr),
                        .key = copy_of(raw.key, raw.key_len),
                        .body = std::make_shared<payload>(),
                        .weight = record_overhead + raw.key_len + raw.len};
  record.body->bytes = copy_of(raw.payload, raw.len).value_or("");
  record.body->tombstone = raw.payload == nullptr;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&raw, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return record;

  record.headers.reserve(rd_kafka_header_cnt(headers));
  const char* name = nullptr;
  const void* content = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, record.headers.size(), &name, &content, &size) ==
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    const auto& added = record.headers.emplace_back(name, copy_of(content, size));
    record.weight += sizeof(added) + added.first.size() + size;
  }
  record.body->content_type = record.header("Content-Type").value_or("");
  record.body->content_encoding = record.header("Content-Encoding").value_or("");
  drop_stale_content_headers(*record.body);
  return record;
}

}  // namespace eddy::kafka
