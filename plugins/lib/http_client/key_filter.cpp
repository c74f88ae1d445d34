#include "plugins/lib/http_client/key_filter.hpp"

#include <algorithm>
#include <array>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/http/header_block.hpp"

namespace eddy::http {

void key_filter::describe(config::spec<key_filter>& spec) {
  spec.field("include_prefixes", &key_filter::include_prefixes,
             "Keys that start with one of these.");
  spec.field("include_patterns", &key_filter::include_patterns, "Keys that match one of these.");
}

key_filter::match key_filter::test(std::string_view key, bool ignore_case) const {
  auto best = match::none;
  for (const auto& prefix : include_prefixes) {
    if (ignore_case ? equal_ignoring_case(key.substr(0, prefix.size()), prefix)
                    : key.starts_with(prefix))
      best = std::max(best, prefix.empty() ? match::catch_all : match::named);
  }
  for (const auto& pattern : include_patterns) {
    if (partial_match(key, ignore_case ? *pattern.regex_ignoring_case : *pattern.regex)) {
      best = std::max(best, pattern.matches_anything ? match::catch_all : match::named);
    }
  }
  return best;
}

bool key_filter::sends(const meta_entry& entry) const {
  if (!entry.may_be_header() || is_hop_by_hop(entry.key)) return false;
  if (entry.source != meta_source::pipeline &&
      (equal_ignoring_case(entry.key, "Content-Type") ||
       equal_ignoring_case(entry.key, "Content-Encoding") ||
       equal_ignoring_case(entry.key, "Host"))) {
    return false;
  }
  return test(entry.key) >=
         (entry.source == meta_source::builtin ? match::named : match::catch_all);
}

key_filter::match key_filter::extracts(std::string_view key) const {
  const auto is_lower = [](char c) { return ascii_lower(c) == c; };
  return std::ranges::all_of(key, is_lower) && is_token(key) ? test(key, true) : match::none;
}

bool key_filter::extracts_by_name(std::string_view name) const {
  const auto named_with = [&](char from, char to) {
    auto spelled = ascii_lower(name);
    std::ranges::replace(spelled, from, to);
    return extracts(spelled) == match::named;
  };
  if (!named_with('_', '-') && !named_with('-', '_') && !named_with('-', '-')) return false;
  // These headers describe the request and its path, even if a response has one of the same name.
  constexpr std::array request_only{
      "Cache-Control",     "Date",        "Origin", "Range",           "Referer",
      "Traceparent",       "Tracestate",  "Via",    "X-Forwarded-For", "X-Forwarded-Host",
      "X-Forwarded-Proto", "X-Request-Id"};
  const auto header = canonical_header_name(name);
  return !describes_caller(header) && !header.starts_with("If-") && !header.starts_with("Sec-") &&
         std::ranges::find(request_only, header) == request_only.end();
}

bool describes_caller(std::string_view header) {
  return header.starts_with("Content-") || header.starts_with("Accept") ||
         header == "Authorization" || header == "Cookie" || header == "User-Agent";
}

void set_header(const meta_entry& entry, header_block& headers) {
  const auto name = canonical_header_name(entry.key);
  headers.remove(name);
  for (const auto& one : entry.values()) {
    if (!one.is_null()) headers.add(name, to_text(one));
  }
}

void clear_response_metadata(const key_filter& extract_headers, metadata& keys) {
  keys.withhold_if([&](const meta_entry& entry) {
    if (entry.source == meta_source::builtin) return entry.key == "http_status_code";
    if (entry.source == meta_source::pipeline || entry.source == meta_source::path) return false;
    const auto taken = extract_headers.extracts(entry.key);
    // A catch-all must not strip a Kafka record of its headers.
    return entry.source == meta_source::header
               ? taken == key_filter::match::named || extract_headers.extracts_by_name(entry.key)
               : taken != key_filter::match::none;
  });
}

}  // namespace eddy::http

bool eddy::config::codec<eddy::http::key_pattern>::read(const node& source, http::key_pattern& out,
                                                        context& ctx) {
  std::string text;
  if (!config::read(source, text, ctx)) return false;
  out.regex = std::make_shared<const RE2>(text, RE2::Quiet);
  if (!out.regex->ok()) {
    ctx.error(source, "bad regular expression: " + out.regex->error());
    return false;
  }
  RE2::Options ignore_case{RE2::Quiet};
  ignore_case.set_case_sensitive(false);
  out.regex_ignoring_case = std::make_shared<const RE2>(text, ignore_case);
  // No real key looks like this, so only a catch-all pattern matches it.
  out.matches_anything = partial_match("\x01", *out.regex);
  return true;
}
