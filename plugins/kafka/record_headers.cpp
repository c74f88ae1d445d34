#include "plugins/kafka/record_headers.hpp"

#include <algorithm>

namespace eddy::kafka {

void metadata_exclusions::describe(config::spec<metadata_exclusions>& spec) {
  spec.field("exclude_prefixes", &metadata_exclusions::exclude_prefixes,
             "Keys that start with one of these are left out.");
}

named_values header_fields::headers_of(const message& outgoing) const {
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

  named_values headers;
  headers.reserve(entries.size() + static_headers.size() + 2);
  bool typed = false;
  bool encoded = false;
  for (const auto& entry : entries) {
    if (entry.credential || !entry.may_be_header() || excluded(entry.key)) continue;
    // What the caller said about its body is not true of another.
    if (!same_body && entry.source == meta_source::header && entry.key.starts_with("Content-")) {
      continue;
    }
    typed |= entry.key == "Content-Type";
    encoded |= entry.key == "Content-Encoding";
    headers.emplace_back(entry.key, to_text(entry.content));
  }
  if (!same_body && !typed && !body.content_type.empty() && !excluded("Content-Type")) {
    headers.emplace_back("Content-Type", body.content_type);
  }
  // Without this, nobody could read the record.
  if (!encoded && !body.content_encoding.empty()) {
    headers.emplace_back("Content-Encoding", body.content_encoding);
  }
  headers.insert(headers.end(), static_headers.begin(), static_headers.end());
  headers.emplace_back(request_id_header, outgoing.meta.origin()->id.text());
  return headers;
}

}  // namespace eddy::kafka
