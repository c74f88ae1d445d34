#include "core/observe/snapshots.hpp"

#include <algorithm>

#include "core/value/json.hpp"

namespace eddy::observe {

batch_snapshot snapshot_taker::take(std::span<const message* const> messages) {
  batch_snapshot taken{messages.size()};
  for (const auto* one : messages.first(std::min(messages.size(), limits_.messages))) {
    const auto entries = one->meta.entries();
    auto bytes = sizeof(message_snapshot);
    for (const auto& entry : entries) {
      bytes += sizeof entry + entry.key.size() + entry.content.weight() + entry.repeats.weight();
    }
    if (!charge(bytes)) break;
    taken.messages.push_back({take_body(*one), {entries.begin(), entries.end()}, one->error});
  }
  return taken;
}

body_snapshot snapshot_taker::take_body(const message& one) {
  const auto* document = one.unwritten_json();
  if (document == nullptr) return take(*one.body());
  // Writing a large document would hold up the shard.
  if (document->weight() > limits_.body_bytes) return {nullptr, document->weight()};
  return take(payload{json::write(*document), std::string{one.content_type()}});
}

body_snapshot snapshot_taker::take(const payload& body) {
  if (body.stream) return {.streamed = true};
  const auto bytes = std::string_view{body.bytes}.substr(0, limits_.body_bytes);
  const auto same = std::ranges::find_if(recent_, [&](const auto& kept) {
    return kept->bytes == bytes && kept->content_type == body.content_type &&
           kept->content_encoding == body.content_encoding && kept->tombstone == body.tombstone;
  });
  if (same != recent_.end()) return {*same, body.bytes.size()};
  if (!charge(sizeof body + bytes.size())) return {nullptr, body.bytes.size()};

  if (recent_.size() > 2 * limits_.messages) recent_.pop_back();
  recent_.insert(recent_.begin(),
                 std::make_shared<payload>(payload{.bytes = std::string{bytes},
                                                   .content_type = body.content_type,
                                                   .content_encoding = body.content_encoding,
                                                   .tombstone = body.tombstone}));
  return {recent_.front(), body.bytes.size()};
}

bool snapshot_taker::charge(std::size_t bytes) {
  if (bytes > limits_.total_bytes - used_) return false;
  used_ += bytes;
  return true;
}

}  // namespace eddy::observe
