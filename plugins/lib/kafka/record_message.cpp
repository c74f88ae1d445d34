#include "plugins/lib/kafka/record_message.hpp"

#include <map>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/kafka/record_headers.hpp"

namespace eddy::kafka {
namespace {

value text_or_bytes(const std::optional<std::string>& content) {
  if (!content) return nullptr;
  return is_utf8(*content) ? value{*content} : value::bytes(*content);
}

/// A missing key becomes an empty string, and an empty key becomes empty bytes. Both read as empty,
/// but the `kafka` output can tell them apart.
value key_of(const fetched_record& record) {
  if (!record.key) return "";
  return record.key->empty() ? value::bytes("") : text_or_bytes(record.key);
}

/// Whether this key is one that the producing eddy sets itself, and that its callers cannot set.
bool is_set_by_eddy(std::string_view key) {
  return key.starts_with("http_server_") || key == "http_status_code" || key == "fallback_error" ||
         key == request_id_header;
}

}  // namespace

message message_of(const fetched_record& record, std::shared_ptr<const exchange> origin,
                   const record_keys& naming) {
  // Sorted by name, so that each key is appended to the metadata and not inserted into it.
  std::map<std::string_view, value::array> headers;
  for (const auto& [name, content] : record.headers) {
    headers[name].push_back(text_or_bytes(content));
  }
  metadata keys{std::move(origin)};
  // For a repeated HTTP header, a worker must see the value that the front end checked: the first.
  const bool first_wins = headers.contains("http_server_verb");
  for (auto& [name, contents] : headers) {
    auto one = first_wins ? contents.front() : contents.back();
    auto all = naming.multi_header || contents.size() > 1 ? value{std::move(contents)} : value{};
    if (naming.multi_header) one = all;
    keys.adopt(std::string{name}, std::move(one),
               is_set_by_eddy(name) ? meta_source::builtin : meta_source::header, std::move(all));
  }
  const auto builtin = [&](const char* key, value content) {
    keys.adopt(key, std::move(content), meta_source::builtin);
  };
  builtin("kafka_key", key_of(record));
  builtin("kafka_lag", record.lag);
  builtin("kafka_offset", record.offset);
  builtin("kafka_partition", record.from->name.number);
  // -1 means that the record has no timestamp, and must not become the start of 1970.
  builtin("kafka_timestamp_unix", record.timestamp_ms < 0 ? -1 : record.timestamp_ms / 1000);
  builtin(naming.timestamp_ms_key, record.timestamp_ms);
  builtin("kafka_tombstone_message", record.body->tombstone);
  builtin("kafka_topic", record.from->name.topic);
  return {record.body, std::move(keys)};
}

std::optional<request_id> request_id_of(const fetched_record& record) {
  constexpr std::size_t half = 16;
  const auto text = record.header(request_id_header).value_or("");
  if (text.size() != 2 * half) return std::nullopt;
  const auto issuer = number_from<std::uint64_t>(text.substr(0, half), 16);
  const auto serial = number_from<std::uint64_t>(text.substr(half), 16);
  if (!issuer || !serial) return std::nullopt;
  return request_id{*issuer, *serial};
}

}  // namespace eddy::kafka
