#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/config/codec.hpp"
#include "core/http_request.hpp"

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
  bool match(std::string_view path, named_values& params) const;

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
};

template <>
struct config::codec<path_pattern> {
  static value_type type();
  static bool read(const node& source, path_pattern& out, context& ctx);
  static std::string print(const path_pattern& value, const constraints& rules);
};

}  // namespace eddy
