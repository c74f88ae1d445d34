#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "core/message/metadata.hpp"

namespace re2 {
class RE2;
}  // namespace re2

namespace eddy::http {

/// A compiled item of `include_patterns`.
struct key_pattern {
  std::shared_ptr<const re2::RE2> regex;
  std::shared_ptr<const re2::RE2> regex_ignoring_case;
  bool matches_anything = false;
};

/// Selects metadata keys or header names, by prefix or by pattern.
struct key_filter {
  std::vector<std::string> include_prefixes;
  std::vector<key_pattern> include_patterns;

  static void describe(config::spec<key_filter>& spec);

  bool empty() const { return include_prefixes.empty() && include_patterns.empty(); }

  /// How a key matched. A catch-all such as `.*` is a weaker match than a filter that names the
  /// key.
  enum class match : std::uint8_t { none, catch_all, named };
  match test(std::string_view key, bool ignore_case = false) const;

  /// Whether a metadata entry should be sent as an HTTP header. A catch-all does not select eddy's
  /// built-in keys. Query values, cookies, and headers that describe a connection or another body
  /// are never sent.
  bool sends(const meta_entry& entry) const;

  /// Like `test`, but for whether a response header could be extracted as `key`. Only a lower-case
  /// header name can match.
  match extracts(std::string_view key) const;

  /// Whether a header of a request or a Kafka record could be mistaken for a response header that
  /// this filter extracts by name.
  bool extracts_by_name(std::string_view name) const;
};

/// Whether a header describes the caller or its body, so that a caller cannot use it to impersonate
/// a service. `header` is a canonical name.
bool describes_caller(std::string_view header);

/// Replaces the headers that have the entry's name with one header for each of its non-null values.
void set_header(const meta_entry& entry, header_block& headers);

/// Removes the metadata keys that a call sets. Otherwise a value from the caller or from an earlier
/// call could be mistaken for part of this service's response.
void clear_response_metadata(const key_filter& extract_headers, metadata& keys);

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::key_pattern> {
  static value_type type() { return {.name = "regular expression", .form = shape::string}; }
  static bool read(const node& source, http::key_pattern& out, context& ctx);
};
