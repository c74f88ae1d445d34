#include "plugins/lib/kafka/record_headers.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"

namespace eddy::kafka {
namespace {

/// Whether received metadata, such as Content-Length, holds only for the body that it came with.
bool describes_other_body(const meta_entry& entry) {
  constexpr std::array names{"Content-Length", "Content-MD5", "Content-Digest", "Digest",
                             "Repr-Digest"};
  return (entry.source == meta_source::header && entry.key.starts_with("Content-")) ||
         std::ranges::any_of(names,
                             [&](auto name) { return equal_ignoring_case(entry.key, name); });
}

/// A Content-Type or Content-Encoding header. It describes the record's actual value, unless the
/// config sets the header.
struct content_header {
  std::string_view name;
  std::string_view content;
  /// Whether the header is added even if the message has no metadata of this name.
  bool needed = false;
};

}  // namespace

bool is_tombstone(const message& outgoing) {
  const auto* configured = outgoing.meta.entry("kafka_tombstone_message");
  if (configured != nullptr && configured->source == meta_source::pipeline)
    return to_text(configured->content) == "true";
  return outgoing.body()->tombstone;
}

header_list header_fields::headers_of(const message& outgoing) const {
  const auto excluded = [&](std::string_view key) {
    // A caller must not be able to shadow a header that the config fixes.
    const auto fixes = [key](const auto& fixed) { return fixed.first == key; };
    if (inclusions && inclusions->test(key) == http::key_filter::match::none) return true;
    return key == request_id_header || exclusions.excludes(key) ||
           std::ranges::any_of(static_headers, fixes);
  };
  const auto entries = outgoing.meta.entries();
  const auto& body = *outgoing.body();
  const bool same_body = !outgoing.rewritten && !outgoing.is_part;
  const bool has_value = !is_tombstone(outgoing) || body.tombstone;
  std::array content_headers{
      content_header{"Content-Type", body.content_type, !same_body && !excluded("Content-Type")},
      // Always needed, because a consumer could not decode the value without it.
      content_header{"Content-Encoding", body.content_encoding, true}};

  header_list headers;
  headers.reserve(entries.size() + static_headers.size() + 2);
  for (const auto& entry : entries) {
    if (entry.credential || !entry.may_be_header() || excluded(entry.key)) continue;
    const bool from_config = entry.source == meta_source::pipeline;
    auto* match = std::ranges::find_if(
        content_headers, [&](const auto& one) { return equal_ignoring_case(one.name, entry.key); });
    if (match != content_headers.end()) {
      if (!from_config) {
        // Keep the name's original letter case.
        if (same_body) *match = {entry.key, match->content, true};
        continue;
      }
      match->content = {};
    } else if (!from_config && !(same_body && has_value) && describes_other_body(entry)) {
      continue;
    }
    for (const auto& one : entry.values()) {
      headers.emplace_back(entry.key, one.is_null() ? std::nullopt : std::optional{to_text(one)});
    }
  }
  for (const auto& [name, content, needed] : content_headers) {
    if (needed && has_value && !content.empty()) headers.emplace_back(name, content);
  }
  headers.insert(headers.end(), static_headers.begin(), static_headers.end());
  if (outgoing.rewritten && !declares_other_charset(body.content_type)) {
    for (auto& [name, content] : headers) {
      if (content && equal_ignoring_case(name, "Content-Type")) {
        content = corrected_content_type(*content, body.bytes);
      }
    }
  }
  headers.emplace_back(request_id_header, outgoing.meta.origin()->id.text());
  return headers;
}

}  // namespace eddy::kafka
