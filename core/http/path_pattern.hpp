#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/config/codec.hpp"
#include "core/http/http_request.hpp"

namespace eddy {

/// A route's path: `/orders`, `/users/{id}`, `/files/{name:.+}`, or a prefix such as `/api/`.
class path_pattern {
 public:
  /// Throws std::invalid_argument if the pattern is malformed.
  explicit path_pattern(std::string text);

  const std::string& text() const { return text_; }

  /// Returns whether a decoded path matches, and if so appends its parameters to `params`. An
  /// `encoded_slash` does not end a segment, and becomes a slash in a parameter's value.
  bool match(std::string_view path, named_values& params) const;

  /// Whether the path matches when letter case and a trailing slash are ignored.
  bool match_loosely(std::string_view path) const;

  /// Whether the pattern matches a single path: it has no parameters and is not a prefix.
  bool is_exact() const { return params_.empty() && !is_prefix(); }

  /// Returns the names of the parameters, in order.
  std::vector<std::string_view> param_names() const;

  /// Returns the length of the literal text before the first parameter.
  std::size_t literal_prefix_length() const { return std::min(text_.find('{'), text_.size()); }

  /// Returns a sort key. When two patterns match a path, the lower rank wins. The longer literal
  /// prefix counts most, so that `/{anything:.*}` cannot capture the paths under `/admin/`.
  std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t, std::size_t> rank() const;

  /// The text without the parameters' names. Patterns of one shape match the same paths.
  const std::string& shape() const { return shape_; }

  /// The leading segments that every matching path has, for an index of patterns.
  struct outline {
    /// Each segment's text, or nothing if the segment has a parameter.
    std::vector<std::optional<std::string>> segments;
    /// Whether a matching path may have more segments.
    bool open_ended = false;
  };
  outline segments() const;

 private:
  struct regexes;

  bool is_prefix() const { return text_.ends_with('/'); }

  std::string text_;
  std::string shape_;
  std::size_t literal_length_ = 0;
  /// Each parameter's name and its group in the regular expression.
  std::vector<std::pair<std::string, int>> params_;
  std::shared_ptr<const regexes> regexes_;
};

template <>
struct config::codec<path_pattern> {
  static value_type type();
  static bool read(const node& source, path_pattern& out, context& ctx);
  static std::string print(const path_pattern& value, const constraints& rules);
};

}  // namespace eddy
