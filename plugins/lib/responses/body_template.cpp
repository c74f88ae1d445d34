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

/// The source of the next query in a valid interpolation. Moves `at` past it.
std::string_view next_query(std::string_view text, std::size_t& at) {
  constexpr std::string_view opening = "${!";
  while (text.find("${{!", at) < text.find(opening, at))
    at = text.find("}}", text.find("${{!", at));
  const auto start = at = text.find(opening, at) + opening.size();
  bloblang::parse_interpolated_query(text, at);
  return text.substr(start, at - 1 - start);
}

/// Bytes are a document that was never parsed, as from `content()` or `format_json()`.
std::string json_for(const value& data, const limits& bounds) {
  if (!data.is_bytes()) return json::write(data);
  return json::write(json::parse(data.text(), bounds.max_json_depth).value_or(data.text()));
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Nothing for a relative URL.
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
    // An interpolation prints its values, and a mapping gives them with their types.
    auto query = bloblang::mapping::compile("root = (" + std::string{next_query(text, at)} + "\n)");
    if (!query) return tl::unexpected{bloblang::syntax_error{at - 1, query.error().message}};
    made.holes_.push_back({std::exchange(made.tail_, {}), std::move(*query)});
  }
  made.place_in_json();
  made.place_in_markup();
  return made;
}

void body_template::place_in_json() {
  auto place = json_place::value;
  for (auto& next : holes_) {
    for (const char c : next.lead) {
      if (place == json_place::escape) {
        place = json_place::string;
      } else if (c == '"') {
        place = place == json_place::value ? json_place::string : json_place::value;
      } else if (c == '\\' && place == json_place::string) {
        place = json_place::escape;
      }
    }
    next.in_json = place;
  }
}

void body_template::place_in_markup() {
  struct transition {
    markup_place from;
    std::string_view on;
    markup_place to;
  };
  using enum markup_place;
  constexpr transition transitions[] = {{content, "<![CDATA[", cdata}, {cdata, "]]>", content},
                                        {content, "<!--", comment},    {comment, "-->", content},
                                        {content, "<", tag},           {tag, ">", content},
                                        {tag, "\"", attribute},        {tag, "'", attribute}};
  auto place = content;
  char quote = 0;
  // The template so far, and where its latest tag and attribute value start.
  std::string seen;
  std::size_t tag_start = 0;
  std::size_t value_start = 0;
  for (auto& next : holes_) {
    for (std::string_view rest = next.lead; !rest.empty();) {
      const auto* step = std::ranges::find_if(transitions, [&](const auto& one) {
        return one.from == place && rest.starts_with(one.on);
      });
      const bool found = step != std::end(transitions);
      if (found) {
        place = step->to;
        if (step->on == "<") tag_start = seen.size();
        if (place == attribute) value_start = seen.size() + 1;
        quote = rest.front();
      } else if (place == attribute && rest.front() == quote) {
        place = tag;
      }
      seen += ascii_lower(take_front(rest, found ? step->on.size() : 1));
    }
    next.in_markup = place;
    const auto inside = [&](const std::string& element) {
      const auto start = seen.rfind('<' + element);
      return start != std::string::npos && seen.find("</" + element, start) == std::string::npos &&
             (place != attribute || start != tag_start);
    };
    if (inside("script") || inside("style")) {
      next.in_html = html_place::code;
    } else if (place == attribute) {
      next.in_html = place_in_attribute(seen.substr(tag_start, value_start - tag_start),
                                        seen.substr(value_start));
    }
  }
}

body_template::html_place body_template::place_in_attribute(std::string_view tag,
                                                            std::string_view written) {
  auto name = tag.substr(0, tag.find_last_not_of(" \t\r\n=", tag.size() - 2) + 1);
  name.remove_prefix(name.find_last_of(" \t\r\n\"'/:") + 1);
  if (name.starts_with("on") || is_one_of(name, {"style", "srcdoc"})) return html_place::code;
  if (!is_one_of(name, {"href", "src", "action", "formaction", "data", "poster", "cite"})) {
    return html_place::text;
  }
  if (written.find_first_of(":/?#") == std::string_view::npos) {
    const bool loads_code = tag.starts_with("<script") || tag.starts_with("<base");
    return loads_code ? html_place::code : html_place::url_start;
  }
  // An empty scheme is one that an earlier value supplies.
  const auto scheme = scheme_in(written);
  return scheme == "javascript" || scheme == "" ? html_place::code : html_place::url_part;
}

std::optional<std::string> body_template::problem(syntax language) const {
  const auto unsafe = [](const hole& one) {
    return one.in_markup == markup_place::tag || one.in_markup == markup_place::comment;
  };
  if (language == syntax::html &&
      std::ranges::count(holes_, html_place::code, &hole::in_html) > 0) {
    return "a value cannot be escaped in a script or a style; put it in a data- attribute, and "
           "read it from there";
  }
  if (language == syntax::plain || language == syntax::json || std::ranges::none_of(holes_, unsafe))
    return std::nullopt;
  return "a value cannot be escaped as a name or in a comment; put it between tags, or in an "
         "attribute's quotes";
}

result<std::string> body_template::render(syntax language, const batch& messages) const {
  value::array values;
  values.reserve(holes_.size());
  for (const auto& next : holes_) {
    auto answer = next.query.query(messages, 0);
    if (!answer) return fail(std::move(answer.error()));
    // Plain text may be in any charset, which the config then names.
    if (language != syntax::plain) {
      auto valid = answer->is_bytes() ? check_utf8(answer->text()) : json::check_strings(*answer);
      if (!valid) return fail(std::move(valid.error()));
    }
    values.push_back(std::move(*answer));
  }
  if (language == syntax::json) return as_json(values, messages.front().meta.policy().limits);
  if (language == syntax::html) return escape_urls(values).map([&] { return as_markup(values); });
  return language == syntax::markup ? as_markup(values) : as_plain(values);
}

std::string body_template::as_plain(const value::array& values) const {
  std::string text;
  for (std::size_t i = 0; i < holes_.size(); ++i) text += holes_[i].lead + to_text(values[i]);
  return text + tail_;
}

std::string body_template::as_json(const value::array& values, const limits& bounds) const {
  std::string text;
  for (std::size_t i = 0; i < holes_.size(); ++i) {
    text += holes_[i].lead;
    // The backslash before it would undo the value's own first escape.
    if (holes_[i].in_json == json_place::escape) return json::write(as_plain(values));
    if (holes_[i].in_json == json_place::value) {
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
  for (std::size_t i = 0; i < holes_.size(); ++i) {
    if (values[i].is_null()) continue;
    if (holes_[i].in_html == html_place::url_part)
      values[i] = value{percent_encode(to_text(values[i]))};
    if (holes_[i].in_html != html_place::url_start) continue;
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
  for (std::size_t i = 0; i < holes_.size(); ++i) {
    const auto place = holes_[i].in_markup;
    text += holes_[i].lead;
    if (values[i].is_null()) continue;
    if (place == markup_place::content && (values[i].is_object() || values[i].is_array())) {
      const auto wrapped = xml::write(values[i], "_");
      const auto start = wrapped.find('>') + 1;
      text.append(wrapped, start, wrapped.rfind('<') - start);
    } else if (place == markup_place::cdata) {
      // A CDATA section has no escapes, so it pauses for the value.
      text += "]]>" + xml::escape(to_text(values[i])) + "<![CDATA[";
    } else {
      text += xml::escape(to_text(values[i]));
    }
  }
  return text + tail_;
}

}  // namespace eddy::responses
