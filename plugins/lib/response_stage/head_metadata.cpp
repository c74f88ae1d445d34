#include "plugins/lib/response_stage/head_metadata.hpp"

#include <map>

#include "core/base/text.hpp"
#include "plugins/lib/callers/recorded_request.hpp"
#include "plugins/lib/http_client/status.hpp"

namespace eddy::response_stage {
namespace {

constexpr const char* status_key = "http_status_code";

/// A list becomes a repeated header, as `Set-Cookie` needs.
void replace_header(std::string_view key, const value* content, header_block& headers) {
  if (is_hop_by_hop(key) || same_header(key, "Content-Encoding")) return;
  headers.remove(key);
  if (content == nullptr || content->is_null()) return;
  for (const auto& one : content->is_array() ? content->items() : std::span{content, 1}) {
    headers.add(canonical_header_name(key), to_text(one));
  }
}

}  // namespace

metadata pipeline_keys_of(const response& answer, const std::shared_ptr<const exchange>& origin) {
  std::vector<meta_entry> entries;
  if (const auto& sent = answer.messages.front().meta; sent.edited()) {
    std::ranges::copy_if(sent.entries(), std::back_inserter(entries),
                         [](const auto& one) { return one.source == meta_source::pipeline; });
  }
  return {origin, std::move(entries), false};
}

metadata metadata_of(const response& answer, const std::shared_ptr<const exchange>& origin) {
  auto keys = pipeline_keys_of(answer, origin);
  for (const auto& [name, content] : answer.headers) {
    auto key = canonical_header_name(name);
    const auto* earlier = keys.entry(key);
    if (earlier == nullptr || earlier->source != meta_source::upstream) {
      keys.adopt(std::move(key), content, meta_source::upstream);
      continue;
    }
    value::array all{earlier->values().begin(), earlier->values().end()};
    all.emplace_back(content);
    keys.adopt(std::move(key), earlier->content, meta_source::upstream, std::move(all));
  }
  keys.adopt(status_key, answer.status, meta_source::builtin);
  keys.written = std::make_shared<const std::set<std::string, std::less<>>>();
  return keys;
}

result<void> apply_changes(const metadata& before, const metadata& after, response& answer) {
  if (!after.edited()) return {};
  const auto was_written = [&](std::string_view key) {
    return after.written && after.written->contains(key);
  };
  // A mapping may name a header in any letter case, so removals come first.
  for (const auto& old : before.entries()) {
    if (old.source == meta_source::upstream && after.find(old.key) == nullptr) {
      replace_header(old.key, nullptr, answer.headers);
    }
  }
  if (after.written) {
    for (const auto& key : *after.written) {
      if (after.find(key) == nullptr) replace_header(key, nullptr, answer.headers);
    }
  }
  for (const auto& entry : after.entries()) {
    const auto* old = before.find(entry.key);
    const bool changed = old == nullptr || *old != entry.content || was_written(entry.key);
    const bool is_header = callers::spelled_as_header(entry.key) || answer.headers.find(entry.key);
    if (changed && is_header && entry.source == meta_source::pipeline) {
      replace_header(entry.key, &entry.content, answer.headers);
    }
  }

  // An `http` processor leaves its own call's status in this key, with another source.
  const auto* status = after.entry(status_key);
  if (status == nullptr || status->source != meta_source::pipeline) return {};
  const auto number = http::parse_status(to_text(status->content));
  if (!number) return fail(fault::processing, "http_status_code is not from 200 to 999");
  answer.status = *number;
  return {};
}

void forget_original_body(header_block& headers) {
  headers.remove_if([](const header& field) {
    return is_digest_header(field.name) || equal_ignoring_case(field.name, "ETag") ||
           equal_ignoring_case(field.name, "Content-Encoding");
  });
}

}  // namespace eddy::response_stage
