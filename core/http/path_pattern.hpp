#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/config/codec.hpp"
#include "core/http/http_request.hpp"

namespace re2 {
class RE2;
}  // namespace re2

namespace eddy {

/// A route's path: `/orders`, `/users/{id}`, `/files/{name:.+}`, or a prefix such as `/api/`.
class path_pattern {
 public:
  /// Throws std::invalid_argument with what is wrong.
  explicit path_pattern(std::string text);

  const std::string& text() const { return text_; }

  /// Whether a decoded path matches, appending what its parameters stand for if it does.
  /// An `encoded_slash` ends no segment, and is a slash in a parameter.
  bool match(std::string_view path, named_values& params) const;

  /// Whether the path would match with other letter case, or with or without a final slash.
  bool match_loosely(std::string_view path) const;

  /// Whether it is one path, with no parameters and nothing below it.
  bool is_exact() const { return !regex_ && !is_prefix(); }

  /// The length of the text before any parameter.
  std::size_t lead_length() const { return std::min(text_.find('{'), text_.size()); }

  /// Of two patterns that match one path, the one with the lower rank is meant. The text before
  /// any parameter counts most, so that `/{anything:.*}` cannot take what is under `/admin/`.
  std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t, std::size_t> rank() const;

 private:
  bool is_prefix() const { return text_.ends_with('/'); }

  std::string text_;
  std::size_t literal_length_ = 0;
  /// Each parameter's name and its group in `regex_`.
  std::vector<std::pair<std::string, int>> params_;
  std::shared_ptr<const re2::RE2> regex_;
  /// For `match_loosely`. The second knows the cases of Unicode, but fails on other bytes.
  std::shared_ptr<const re2::RE2> loose_bytes_;
  std::shared_ptr<const re2::RE2> loose_utf8_;
};

template <>
struct config::codec<path_pattern> {
  static value_type type();
  static bool read(const node& source, path_pattern& out, context& ctx);
  static std::string print(const path_pattern& value, const constraints& rules);
};

}  // namespace eddy
