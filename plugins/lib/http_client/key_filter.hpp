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

struct key_pattern {
  std::shared_ptr<const re2::RE2> regex;
  std::shared_ptr<const re2::RE2> regex_ignoring_case;
  bool matches_anything = false;
};

/// Chooses metadata keys or header names.
struct key_filter {
  std::vector<std::string> include_prefixes;
  std::vector<key_pattern> include_patterns;

  static void describe(config::spec<key_filter>& spec);

  bool empty() const { return include_prefixes.empty() && include_patterns.empty(); }

  /// A catch-all such as `.*` takes a key without naming it.
  enum class match : std::uint8_t { none, catch_all, named };
  match test(std::string_view key, bool ignore_case = false) const;

  /// Whether a key should become an HTTP header. eddy's own keys must be named. Query values,
  /// cookies, and what describes a connection or another body never do.
  bool sends(const meta_entry& entry) const;

  /// As `test`, for whether a header of an answer could become this key, which is in lower case.
  match extracts(std::string_view key) const;

  /// Whether a header of a request or a record could pass for one that is extracted by name.
  bool names_header(std::string_view name) const;
};

/// Whether a header describes the caller or its body, and so makes no claim that a caller could
/// forge. The name is canonical.
bool is_callers_own(std::string_view header);

/// Replaces the headers of the key's name by one for each of its values that is not null.
void set_header(const meta_entry& entry, header_block& headers);

/// Takes out the keys that a call sets, so that neither a caller nor an earlier call speaks for the
/// service.
void forget_answer(const key_filter& extract_headers, metadata& keys);

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::key_pattern> {
  static value_type type() { return {.name = "regular expression", .form = shape::string}; }
  static bool read(const node& source, http::key_pattern& out, context& ctx);
};
