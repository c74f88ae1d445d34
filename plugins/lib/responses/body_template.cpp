#include "plugins/lib/responses/body_template.hpp"

#include <algorithm>

#include "bloblang/parser.hpp"
#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"
#include "formats/xml.hpp"

namespace eddy::responses {
namespace {

/// Returns the source of the next query in a valid interpolation, and moves `at` past it.
std::string_view next_query(std::string_view text, std::size_t& at) {
  constexpr std::string_view opening = "${!";
  while (text.find("${{!", at) < text.find(opening, at))
    at = text.find("}}", text.find("${{!", at));
  const auto start = at = text.find(opening, at) + opening.size();
  bloblang::parse_interpolated_query(text, at);
  return text.substr(start, at - 1 - start);
}

/// Writes a value as JSON. Bytes, as from `content()` or `format_json()`, are treated as an
/// unparsed document.
std::string json_for(const value& data, const limits& bounds) {
  if (!data.is_bytes()) return json::write(data);
  return json::write(json::parse(data.text(), bounds.max_json_depth).value_or(data.text()));
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Returns a URL's scheme in lower case, or nothing for a relative URL.
std::optional<std::string> scheme_in(std::string_view url) {
  const auto end = url.find_first_of(":/?#");
  if (end == std::string_view::npos || url[end] != ':') return std::nullopt;
  return ascii_lower(trim(url.substr(0, end)));
}

}  // namespace

tl::expected<body_template, bloblang::syntax_error> body_template::compile(
    std::string_view text, bloblang::named_keys* keys) {
  const auto whole = bloblang::interpolation::compile(text, keys);
  if (!whole) return tl::unexpected{whole.error()};
  body_template made;
  made.reads_body_ = whole->reads_body();
  std::size_t at = 0;
  for (const auto& part : whole->parts()) {
    if (const auto literal = part.literal()) {
      made.tail_ = *literal;
      continue;
    }
    // Compile the query as a mapping, which keeps the type of its value. An interpolation gives
    // text.
    auto query = bloblang::mapping::compile("root = (" + std::string{next_query(text, at)} + "\n)");
    if (!query) return tl::unexpected{bloblang::syntax_error{at - 1, query.error().message}};
    made.placeholders_.push_back({std::exchange(made.tail_, {}), std::move(*query)});
  }
  made.find_json_contexts();
  made.find_markup_contexts();
  return made;
}

void body_template::find_json_contexts() {
  auto context = json_context::value;
  for (auto& next : placeholders_) {
    for (const char c : next.text_before) {
      if (context == json_context::escape) {
        context = json_context::string;
      } else if (c == '"') {
        context = context == json_context::value ? json_context::string : json_context::value;
      } else if (c == '\\' && context == json_context::string) {
        context = json_context::escape;
      }
    }
    next.in_json = context;
  }
}

void body_template::find_markup_contexts() {
  struct transition {
    markup_context from;
    std::string_view on;
    markup_context to;
  };
  using enum markup_context;
  constexpr transition transitions[] = {{content, "<![CDATA[", cdata}, {cdata, "]]>", content},
                                        {content, "<!--", comment},    {comment, "-->", content},
                                        {content, "<", tag},           {tag, ">", content},
                                        {tag, "\"", attribute},        {tag, "'", attribute}};
  auto context = content;
  char quote = 0;
  // The template so far, and where its latest tag and attribute value start.
  std::string seen;
  std::size_t tag_start = 0;
  std::size_t value_start = 0;
  for (auto& next : placeholders_) {
    for (std::string_view rest = next.text_before; !rest.empty();) {
      const auto* step = std::ranges::find_if(transitions, [&](const auto& one) {
        return one.from == context && rest.starts_with(one.on);
      });
      const bool found = step != std::end(transitions);
      if (found) {
        context = step->to;
        if (step->on == "<") tag_start = seen.size();
        if (context == attribute) value_start = seen.size() + 1;
        quote = rest.front();
      } else if (context == attribute && rest.front() == quote) {
        context = tag;
      }
      seen += ascii_lower(take_front(rest, found ? step->on.size() : 1));
    }
    next.in_markup = context;
    const auto inside = [&](const std::string& element) {
      const auto start = seen.rfind('<' + element);
      return start != std::string::npos && seen.find("</" + element, start) == std::string::npos &&
             (context != attribute || start != tag_start);
    };
    if (inside("script") || inside("style")) {
      next.in_html = html_context::code;
    } else if (context == attribute) {
      next.in_html = attribute_context(seen.substr(tag_start, value_start - tag_start),
                                       seen.substr(value_start));
    }
  }
}

body_template::html_context body_template::attribute_context(std::string_view tag,
                                                             std::string_view written) {
  auto name = tag.substr(0, tag.find_last_not_of(" \t\r\n=", tag.size() - 2) + 1);
  name.remove_prefix(name.find_last_of(" \t\r\n\"'/:") + 1);
  if (name.starts_with("on") || is_one_of(name, {"style", "srcdoc"})) return html_context::code;
  if (!is_one_of(name, {"href", "src", "action", "formaction", "data", "poster", "cite"})) {
    return html_context::text;
  }
  if (written.find_first_of(":/?#") == std::string_view::npos) {
    const bool loads_code = tag.starts_with("<script") || tag.starts_with("<base");
    return loads_code ? html_context::code : html_context::url_start;
  }
  // An empty scheme means that an earlier placeholder supplies the scheme.
  const auto scheme = scheme_in(written);
  return scheme == "javascript" || scheme == "" ? html_context::code : html_context::url_part;
}

std::optional<std::string> body_template::problem(syntax language) const {
  const auto unsafe = [](const placeholder& one) {
    return one.in_markup == markup_context::tag || one.in_markup == markup_context::comment;
  };
  if (language == syntax::html &&
      std::ranges::count(placeholders_, html_context::code, &placeholder::in_html) > 0) {
    return "a value cannot be escaped in a script or a style; put it in a data- attribute, and "
           "read it from there";
  }
  if (language == syntax::plain || language == syntax::json ||
      std::ranges::none_of(placeholders_, unsafe))
    return std::nullopt;
  return "a value cannot be escaped as a name or in a comment; put it between tags, or in an "
         "attribute's quotes";
}

result<std::string> body_template::render(syntax language, const batch& messages) const {
  value::array values;
  values.reserve(placeholders_.size());
  for (const auto& next : placeholders_) {
    auto evaluated = next.query.query(messages, 0);
    if (!evaluated) return fail(std::move(evaluated.error()));
    // Plain text may be in any charset, which the config then names.
    if (language != syntax::plain) {
      auto valid =
          evaluated->is_bytes() ? check_utf8(evaluated->text()) : json::check_strings(*evaluated);
      if (!valid) return fail(std::move(valid.error()));
    }
    values.push_back(std::move(*evaluated));
  }
  if (language == syntax::json) return as_json(values, messages.front().meta.policy().limits);
  if (language == syntax::html) return escape_urls(values).map([&] { return as_markup(values); });
  return language == syntax::markup ? as_markup(values) : as_plain(values);
}

std::string body_template::as_plain(const value::array& values) const {
  std::string text;
  for (std::size_t i = 0; i < placeholders_.size(); ++i)
    text += placeholders_[i].text_before + to_text(values[i]);
  return text + tail_;
}

std::string body_template::as_json(const value::array& values, const limits& bounds) const {
  std::string text;
  for (std::size_t i = 0; i < placeholders_.size(); ++i) {
    text += placeholders_[i].text_before;
    // A backslash before the placeholder would cancel the value's first escape.
    if (placeholders_[i].in_json == json_context::escape) return json::write(as_plain(values));
    if (placeholders_[i].in_json == json_context::value) {
      text += json_for(values[i], bounds);
    } else {
      const auto quoted = json::write(to_text(values[i]));
      text.append(quoted, 1, quoted.size() - 2);
    }
  }
  text += tail_;
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) return "{}";
  return json::parse(text, json::depth_ceiling) ? text : json::write(as_plain(values));
}

result<void> body_template::escape_urls(value::array& values) const {
  for (std::size_t i = 0; i < placeholders_.size(); ++i) {
    if (values[i].is_null()) continue;
    if (placeholders_[i].in_html == html_context::url_part)
      values[i] = value{percent_encode(to_text(values[i]))};
    if (placeholders_[i].in_html != html_context::url_start) continue;
    const auto scheme = scheme_in(to_text(values[i]));
    if (scheme && !is_one_of(*scheme, {"http", "https", "mailto", "tel"})) {
      return fail(fault::invalid,
                  "a URL in the page must be relative, or http, https, mailto or tel");
    }
  }
  return {};
}

std::string body_template::as_markup(const value::array& values) const {
  std::string text;
  for (std::size_t i = 0; i < placeholders_.size(); ++i) {
    const auto context = placeholders_[i].in_markup;
    text += placeholders_[i].text_before;
    if (values[i].is_null()) continue;
    if (context == markup_context::content && (values[i].is_object() || values[i].is_array())) {
      const auto wrapped = xml::write(values[i], "_");
      const auto start = wrapped.find('>') + 1;
      text.append(wrapped, start, wrapped.rfind('<') - start);
    } else if (context == markup_context::cdata) {
      // A CDATA section has no escapes, so close it before the value and reopen it after.
      text += "]]>" + xml::escape(to_text(values[i])) + "<![CDATA[";
    } else {
      text += xml::escape(to_text(values[i]));
    }
  }
  return text + tail_;
}

}  // namespace eddy::responses
