#include "plugins/lib/kafka/record_headers.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"

namespace eddy::kafka {
namespace {

/// Whether a key from outside is only true of the very bytes that it came with.
bool describes_other_body(const meta_entry& entry) {
  constexpr std::array names{"Content-Length", "Content-MD5", "Content-Digest", "Digest",
                             "Repr-Digest"};
  return (entry.source == meta_source::header && entry.key.starts_with("Content-")) ||
         std::ranges::any_of(names,
                             [&](auto name) { return equal_ignoring_case(entry.key, name); });
}

/// Content-Type or Content-Encoding. Unless the config sets it, it says what is true of the value.
struct body_label {
  std::string_view name;
  std::string_view content;
  /// Whether it is added to a message that has no key of this name.
  bool needed = false;
};

}  // namespace

bool is_tombstone(const message& outgoing) {
  const auto* said = outgoing.meta.entry("kafka_tombstone_message");
  if (said != nullptr && said->source == meta_source::pipeline)
    return to_text(said->content) == "true";
  return outgoing.body()->tombstone;
}

void metadata_exclusions::describe(config::spec<metadata_exclusions>& spec) {
  spec.field("exclude_prefixes", &metadata_exclusions::exclude_prefixes,
             "Keys that start with one of these are left out.");
}

header_list header_fields::headers_of(const message& outgoing) const {
  const auto excluded = [&](std::string_view key) {
    const auto starts = [key](const std::string& prefix) { return key.starts_with(prefix); };
    // A caller must not be able to shadow a header that the config fixes.
    const auto fixes = [key](const auto& fixed) { return fixed.first == key; };
    return key == request_id_header || std::ranges::any_of(metadata.exclude_prefixes, starts) ||
           std::ranges::any_of(static_headers, fixes);
  };
  const auto entries = outgoing.meta.entries();
  const auto& body = *outgoing.body();
  const bool same_body = !outgoing.rewritten && !outgoing.is_part;
  const bool has_value = !is_tombstone(outgoing) || body.tombstone;
  std::array labels{
      body_label{"Content-Type", body.content_type, !same_body && !excluded("Content-Type")},
      // Without this, nobody could read the record.
      body_label{"Content-Encoding", body.content_encoding, true}};

  header_list headers;
  headers.reserve(entries.size() + static_headers.size() + 2);
  for (const auto& entry : entries) {
    if (entry.credential || !entry.may_be_header() || excluded(entry.key)) continue;
    const bool own = entry.source == meta_source::pipeline;
    auto* label = std::ranges::find_if(
        labels, [&](const auto& one) { return equal_ignoring_case(one.name, entry.key); });
    if (label != labels.end()) {
      if (!own) {
        // It keeps the spelling that it came in.
        if (same_body) *label = {entry.key, label->content, true};
        continue;
      }
      label->content = {};
    } else if (!own && !(same_body && has_value) && describes_other_body(entry)) {
      continue;
    }
    for (const auto& one : entry.values()) {
      headers.emplace_back(entry.key, one.is_null() ? std::nullopt : std::optional{to_text(one)});
    }
  }
  for (const auto& [name, content, needed] : labels) {
    if (needed && has_value && !content.empty()) headers.emplace_back(name, content);
  }
  headers.insert(headers.end(), static_headers.begin(), static_headers.end());
  if (outgoing.rewritten && !declares_other_charset(body.content_type)) {
    for (auto& [name, content] : headers) {
      if (content && equal_ignoring_case(name, "Content-Type")) {
        content = corrected_label(*content, body.bytes);
      }
    }
  }
  headers.emplace_back(request_id_header, outgoing.meta.origin()->id.text());
  return headers;
}

}  // namespace eddy::kafka
