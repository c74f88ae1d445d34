#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bloblang/config.hpp"

namespace eddy::responses {

enum class syntax : std::uint8_t { plain, json, markup, html };

/// A response body template with `${! query }` placeholders. Each value is escaped for its context,
/// so that it cannot change the structure around it.
class body_template {
 public:
  static tl::expected<body_template, bloblang::syntax_error> compile(std::string_view text,
                                                                     bloblang::named_keys* keys);

  bool empty() const { return placeholders_.empty() && tail_.empty(); }
  bool reads_body() const { return reads_body_; }

  /// Returns why the template cannot be escaped safely in this syntax, or nothing if it can.
  std::optional<std::string> problem(syntax language) const;

  /// Renders the template. JSON output is always valid: a blank result becomes `{}`, and an invalid
  /// result becomes a JSON string.
  result<std::string> render(syntax language, const batch& messages) const;

 private:
  enum class json_context : std::uint8_t { value, string, escape };
  enum class markup_context : std::uint8_t { content, attribute, cdata, tag, comment };
  enum class html_context : std::uint8_t { text, code, url_start, url_part };

  struct placeholder {
    /// The literal text since the previous placeholder.
    std::string text_before;
    bloblang::mapping query;
    json_context in_json = json_context::value;
    markup_context in_markup = markup_context::content;
    html_context in_html = html_context::text;
  };

  void find_json_contexts();
  void find_markup_contexts();
  /// Returns the context of a placeholder in an attribute's value. `tag` is the lower-case text
  /// from `<` to the value's opening quote. `written` is the value up to the placeholder.
  static html_context attribute_context(std::string_view tag, std::string_view written);

  std::string as_plain(const value::array& values) const;
  std::string as_json(const value::array& values, const limits& bounds) const;
  result<void> escape_urls(value::array& values) const;
  std::string as_markup(const value::array& values) const;

  std::vector<placeholder> placeholders_;
  std::string tail_;
  bool reads_body_ = false;
};

}  // namespace eddy::responses

namespace eddy::config {

template <>
struct codec<responses::body_template> {
  static value_type type() { return codec<bloblang::interpolation>::type(); }

  static bool read(const node& source, responses::body_template& out, context& ctx) {
    return read_bloblang(source, out, ctx);
  }
};

}  // namespace eddy::config
