#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <pugixml.hpp>
#include <re2/re2.h>

#include "core/json.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "formats/xml.hpp"

namespace eddy::xml {
namespace {

/// Bloblang takes `<a id=99 hidden>` as HTML does, and pugixml does not.
std::string with_quoted_attributes(std::string_view text) {
  static const RE2 next_tag{
      R"((?s)(.*?)(?:(<!--.*?-->|<!\[CDATA\[.*?\]\]>|<!--.*|<!\[CDATA\[.*)|(<[^\s<>/!?]+)))",
      RE2::Latin1};
  static const RE2 attribute{R"((\s+)([^\s<>/="']+)(?:\s*=\s*(?:("[^"]*"|'[^']*')|([\w:-]+)))?)",
                             RE2::Latin1};
  std::string out;
  re2::StringPiece rest{text};
  std::string before;
  std::string skipped;
  std::string tag;
  while (RE2::Consume(&rest, next_tag, &before, &skipped, &tag)) {
    out.append(before).append(skipped).append(tag);
    std::string name;
    std::string quoted;
    std::string bare;
    while (!tag.empty() && RE2::Consume(&rest, attribute, &before, &name, &quoted, &bare)) {
      if (quoted.empty()) quoted = '"' + (bare.empty() ? name : bare) + '"';
      out.append(before).append(name).append("=").append(quoted);
    }
  }
  return out.append(rest.data(), rest.size());
}

std::string_view local_name(std::string_view name) {
  const auto colon = name.find(':');
  return colon == 0 || colon >= name.size() - 1 ? name : name.substr(colon + 1);
}

value typed(std::string_view text) {
  for (const std::string_view word : {"t", "T", "true", "True", "TRUE"}) {
    if (text == word) return true;
  }
  for (const std::string_view word : {"f", "F", "false", "False", "FALSE"}) {
    if (text == word) return false;
  }
  const auto digits = without_plus(text);
  if (const auto whole = number_from<std::int64_t>(digits)) return *whole;
  if (const auto real = number_from<double>(digits)) {
    const bool long_integer = digits.find_first_of(".eE") == std::string_view::npos;
    if (!long_integer) return *real;
    if (auto exact = json::parse(digits, 1)) return *exact;
  }
  return text;
}

class converter {
 public:
  converter(std::size_t max_depth, bool cast) : max_depth_{max_depth}, cast_{cast} {}

  result<value> document(const pugi::xml_node& root) {
    value whole{value::object{{checked(local_name(root.name())), element(root, 1)}}};
    if (too_deep_) {
      return fail(
          fault::invalid,
          fmt::format("the XML is nested deeper than limits.max_json_depth ({})", max_depth_));
    }
    if (!unicode_) return fail(fault::invalid, "the XML is not in UTF-8, UTF-16 or ISO-8859-1");
    return whole;
  }

 private:
  std::string_view checked(std::string_view text) {
    unicode_ = unicode_ && is_utf8(text);
    return text;
  }

  value scalar(std::string_view text) { return cast_ ? typed(checked(text)) : checked(text); }

  value element(const pugi::xml_node& node, std::size_t depth) {
    // A repeated element adds two levels.
    too_deep_ |= depth > std::min(max_depth_, json::depth_ceiling / 2);
    if (too_deep_) return {};

    value::object members;
    for (const auto& attribute : node.attributes()) {
      members.emplace_back("-" + std::string{checked(local_name(attribute.name()))},
                           scalar(attribute.value()));
    }
    std::map<std::string_view, value::array> children;
    std::string text;
    for (const auto& child : node.children()) {
      if (child.type() == pugi::node_element) {
        children[local_name(child.name())].push_back(element(child, depth + 1));
      } else {
        text += child.value();
      }
    }
    for (auto& [name, all] : children) {
      members.emplace_back(checked(name), all.size() == 1 ? all[0] : value{std::move(all)});
    }
    constexpr std::string_view blanks = " \t\r\n";
    text.erase(text.find_last_not_of(blanks) + 1).erase(0, text.find_first_not_of(blanks));
    if (members.empty()) return scalar(text);
    if (!text.empty()) members.emplace_back("#text", scalar(text));
    return members;
  }

  std::size_t max_depth_;
  bool cast_;
  bool too_deep_ = false;
  bool unicode_ = true;
};

}  // namespace

result<value> parse(std::string_view text, std::size_t max_depth, bool cast) {
  constexpr unsigned options = pugi::parse_cdata | pugi::parse_escapes | pugi::parse_eol;
  pugi::xml_document tree;
  auto read = tree.load_buffer(text.data(), text.size(), options);
  std::string repaired;
  if (read.status == pugi::status_bad_attribute) {
    text = repaired = with_quoted_attributes(text);
    read = tree.load_buffer(text.data(), text.size(), options);
  }
  if (!read) {
    const auto before = text.substr(0, static_cast<std::size_t>(read.offset));
    return fail(fault::invalid,
                fmt::format("invalid XML on line {}: {}", std::ranges::count(before, '\n') + 1,
                            ascii_lower(read.description())));
  }
  return converter{max_depth, cast}.document(tree.document_element());
}

}  // namespace eddy::xml
