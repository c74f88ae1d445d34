#include "core/runtime/dead_letter.hpp"

#include <algorithm>
#include <array>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/hex.hpp"
#include "core/runtime/component_index.hpp"
#include "core/telemetry/log.hpp"
#include "core/value/member_of.hpp"

namespace eddy {
namespace {

/// In the order of `meta_source`.
constexpr std::array<std::string_view, 7> meta_source_names{
    "pipeline", "builtin", "upstream", "path", "header", "query", "cookie"};

std::string_view text_in(const value& record, std::string_view key) {
  const auto& found = member_of(record, key);
  return found.is_text() ? found.text() : std::string_view{};
}

/// Adds what is needed only to send the message again.
void add_reentry(const message& undeliverable, value& record) {
  if (!has_unhandled_error(undeliverable)) {
    record.set("processor", value{});
  } else if (undeliverable.error->source) {
    record.set("processor", undeliverable.error->source->name());
  }
  const auto& body = *undeliverable.body();
  if (!body.content_type.empty()) record.set("content_type", body.content_type);
  if (!body.content_encoding.empty()) record.set("content_encoding", body.content_encoding);
  if (body.tombstone) record.set("tombstone", true);
  value::object sources;
  for (const auto& entry : undeliverable.meta.entries()) {
    if (entry.credential || entry.source == meta_source::pipeline) continue;
    sources.emplace_back(entry.key, meta_source_names.at(static_cast<std::size_t>(entry.source)));
  }
  if (!sources.empty()) record.set("metadata_sources", std::move(sources));
}

std::vector<meta_entry> keys_of_dead_letter(const value& record) {
  std::vector<meta_entry> entries;
  const auto* keys = record.find("metadata");
  if (keys == nullptr) return entries;
  for (const auto& one : keys->members()) {
    auto& entry = entries.emplace_back(meta_entry{std::string{one.key()}, one.content});
    const auto* source = std::ranges::find(
        meta_source_names, text_in(member_of(record, "metadata_sources"), entry.key));
    if (source != meta_source_names.end()) {
      entry.source = static_cast<meta_source>(source - meta_source_names.begin());
    }
    if (const auto* all = member_of(record, "metadata_values").find(entry.key))
      entry.repeats = *all;
  }
  return entries;
}

message dead_letter(const message& undeliverable, const error& cause, const plugin::host& here,
                    const std::vector<std::string>& delivered_to) {
  constexpr int format_version = 1;
  value::object keys;
  value::object repeated;
  for (const auto& entry : undeliverable.meta.entries()) {
    if (entry.credential) continue;
    keys.emplace_back(entry.key, entry.content);
    if (entry.values().size() > 1) repeated.emplace_back(entry.key, entry.repeats);
  }
  value record{value::object{
      {"version", format_version},
      {"time", log::time_now()},
      {"request_id", undeliverable.meta.origin()->id.text()},
      {"pipeline", here.pipeline.name},
      {"component", here.self.name()},
      {"error", (has_unhandled_error(undeliverable) ? *undeliverable.error : cause).reason()},
      {"metadata", std::move(keys)}}};
  if (!repeated.empty()) record.set("metadata_values", std::move(repeated));
  if (const auto& bytes = undeliverable.body()->bytes; is_utf8(bytes)) {
    record.set("body", bytes);
  } else {
    record.set("body_base64", value::bytes(bytes));
  }
  add_reentry(undeliverable, record);
  if (const auto& components = here.pipeline.components) {
    const auto fingerprint = components->fingerprint_of(reentry_of_dead_letter(record));
    if (!fingerprint.empty()) record.set("fingerprint", fingerprint);
    value::array digests;
    for (const auto& one : delivered_to) digests.emplace_back(hex_encode(one));
    if (!digests.empty()) record.set("delivered_to", std::move(digests));
  }
  message letter{"", undeliverable.meta};
  letter.set_json(std::move(record));
  return letter;
}

/// A batch may be recalled or handed back. Its dead letters must be written all the same.
std::shared_ptr<const exchange> apart_from_batch(const exchange& model) {
  auto own = std::make_shared<exchange>();
  own->id = model.id;
  own->policy = model.policy;
  own->from = model.from;
  own->on_failure = model.on_failure;
  own->lane = model.lane;
  own->request = model.request;
  own->observe_as(model);
  own->admitted = model.admitted.load();
  own->unfinished = model.unfinished.take_another();
  return own;
}

}  // namespace

delivery dead_letters(const delivery& undeliverable, const error& cause, const plugin::host& here,
                      const plugin::branch_list& branches) {
  const exchange* logged = nullptr;
  const auto& origin = undeliverable.origin;
  const bool batched = origin->members != 0;
  delivery letters{.origin = batched ? apart_from_batch(*origin) : origin};
  for (std::size_t i = 0; i < undeliverable.messages.size(); ++i) {
    const auto& one = undeliverable.messages[i];
    if (std::exchange(logged, one.meta.origin()) != one.meta.origin()) {
      here.log(log::level::error, "moving a message to the dead letters", logged,
               {{"error", cause.summary}});
    }
    auto& letter = letters.messages.emplace_back(
        dead_letter(one, cause, here, branches.delivered_to(undeliverable.receipts, i)));
    if (batched) letter.meta.rebind(apart_from_batch(*one.meta.origin()));
  }
  return letters;
}

message message_of_dead_letter(const value& record, const std::shared_ptr<exchange>& origin) {
  auto bytes = record.find("body") != nullptr ? std::string{text_in(record, "body")}
                                              : base64_decode(text_in(record, "body_base64"));
  const auto id = text_in(record, "request_id");
  const auto half = [&](std::size_t from) {
    return id.size() == 32 ? number_from<std::uint64_t>(id.substr(from, 16), 16) : std::nullopt;
  };
  const auto issuer = half(0);
  const auto serial = half(16);
  if (!bytes || !issuer || !serial) throw std::runtime_error{"the dead letter is malformed"};
  origin->id.issuer = *issuer;
  origin->id.serial = *serial;
  const auto body = std::make_shared<payload>();
  body->bytes = std::move(*bytes);
  body->content_type = text_in(record, "content_type");
  body->content_encoding = text_in(record, "content_encoding");
  body->tombstone = record.find("tombstone") != nullptr;
  return {body, metadata{origin, keys_of_dead_letter(record), true}};
}

std::string progress_of_dead_letter(const value& record) {
  std::string progress;
  const auto* digests = record.find("delivered_to");
  if (digests == nullptr || !digests->is_array()) return progress;
  for (const auto& one : digests->items()) {
    // Leaving out a damaged digest can only cause a repeat.
    const auto digest = hex_decode(to_text(one));
    if (digest && digest->size() == plugin::digest_bytes) progress += *digest;
  }
  return progress;
}

std::string reentry_of_dead_letter(const value& record) {
  const auto* processor = record.find("processor");
  // The message may then have missed a redaction, so it must not go straight to its output.
  if (processor == nullptr) return {};
  return std::string{text_in(record, processor->is_null() ? "component" : "processor")};
}

}  // namespace eddy
