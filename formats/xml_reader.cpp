#include <algorithm>
#include <map>
#include <vector>

#include <fmt/core.h>
#include <pugixml.hpp>

#include "core/base/number_text.hpp"
#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/value/json.hpp"
#include "formats/xml.hpp"

namespace eddy::xml {
namespace {

/// Quotes bare attributes. Bloblang accepts `<a id=99 hidden>` as HTML does, and pugixml does not.
std::string with_quoted_attributes(std::string_view text) {
  static const RE2 next_tag{
      R"((?s)(.*?)(?:(<!--.*?-->|<!\[CDATA\[.*?\]\]>|<!--.*|<!\[CDATA\[.*)|(<[^\s<>/!?]+)))",
      RE2::Latin1};
  static const RE2 attribute{R"((\s+)([^\s<>/="']+)(?:\s*=\s*(?:("[^"]*"|'[^']*')|([\w:-]+)))?)",
                             RE2::Latin1};
  std::string out;
  auto rest = piece_of(text);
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

std::string_view prefix_of(std::string_view name) {
  return name.substr(0, name.size() - local_name(name).size());
}

/// The namespaces that prefixes stand for in the element that is being read.
class namespace_scope {
 public:
  void enter(const pugi::xml_node& node) {
    for (const auto& attribute : node.attributes()) {
      if (const auto prefix = declared_by(attribute))
        bound_[*prefix].emplace_back(attribute.value());
    }
  }

  void leave(const pugi::xml_node& node) {
    for (const auto& attribute : node.attributes()) {
      if (const auto prefix = declared_by(attribute)) bound_[*prefix].pop_back();
    }
  }

  /// A prefix that nothing declares stands for itself.
  std::string_view namespace_of(std::string_view name) const {
    const auto prefix = prefix_of(name);
    const auto found = bound_.find(prefix.substr(0, prefix.find(':')));
    return found == bound_.end() || found->second.empty() ? prefix : found->second.back();
  }

 private:
  static std::optional<std::string_view> declared_by(const pugi::xml_attribute& attribute) {
    const std::string_view name = attribute.name();
    if (name == "xmlns") return "";
    return prefix_of(name) == "xmlns:" ? std::optional{local_name(name)} : std::nullopt;
  }

  std::map<std::string_view, std::vector<std::string_view>> bound_;
};

/// The children of one element that have one local name.
struct sibling_group {
  value::array contents;
  std::vector<std::string_view> names;
  std::string_view first_namespace;
  bool collide = false;
};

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
    scope_.enter(root);
    value whole{value::object{{local_name(root.name()), element(root, 1)}}};
    if (too_deep_) {
      return fail(
          fault::invalid,
          fmt::format("the XML is nested deeper than limits.max_json_depth ({})", max_depth_));
    }
    if (!problem_.empty()) return fail(fault::invalid, fmt::format("invalid XML: {}", problem_));
    return whole;
  }

 private:
  value scalar(std::string_view text) {
    if (!is_utf8(text)) problem_ = "a reference stands for no character";
    return cast_ ? typed(text) : text;
  }

  value::object attributes(const pugi::xml_node& node) {
    std::map<std::string_view, std::map<std::string_view, value>> by_local_name;
    for (const auto& attribute : node.attributes()) {
      auto& group = by_local_name[local_name(attribute.name())];
      if (!group.emplace(attribute.name(), scalar(attribute.value())).second) {
        problem_ = "an element has an attribute twice";
      }
    }
    value::object members;
    for (auto& [local, group] : by_local_name) {
      for (auto& [name, content] : group) {
        members.emplace_back(concatenate({"-", group.size() == 1 ? local : name}),
                             std::move(content));
      }
    }
    return members;
  }

  void add_child(const pugi::xml_node& child, std::size_t depth, sibling_group& group) {
    scope_.enter(child);
    const auto space = scope_.namespace_of(child.name());
    if (group.names.empty()) group.first_namespace = space;
    group.collide |= space != group.first_namespace;
    group.names.emplace_back(child.name());
    group.contents.push_back(element(child, depth));
    scope_.leave(child);
  }

  static void add_members(std::string_view local, sibling_group& group, value::object& members) {
    const auto add = [&](std::string_view name, value::array& all) {
      members.emplace_back(name, all.size() == 1 ? all[0] : value{std::move(all)});
    };
    if (!group.collide) return add(local, group.contents);
    std::map<std::string_view, value::array> by_name;
    for (std::size_t index = 0; index < group.names.size(); ++index) {
      by_name[group.names[index]].push_back(std::move(group.contents[index]));
    }
    for (auto& [name, all] : by_name) add(name, all);
  }

  value element(const pugi::xml_node& node, std::size_t depth) {
    // A repeated element adds two levels.
    too_deep_ |= depth > std::min(max_depth_, json::depth_ceiling / 2);
    if (too_deep_) return {};

    auto members = attributes(node);
    std::map<std::string_view, sibling_group> children;
    std::string text;
    for (const auto& child : node.children()) {
      if (child.type() == pugi::node_element) {
        add_child(child, depth + 1, children[local_name(child.name())]);
      } else {
        text += child.value();
      }
    }
    for (auto& [local, group] : children) add_members(local, group, members);
    constexpr std::string_view blanks = " \t\r\n";
    text.erase(text.find_last_not_of(blanks) + 1).erase(0, text.find_first_not_of(blanks));
    if (members.empty()) return scalar(text);
    if (!text.empty()) members.emplace_back("#text", scalar(text));
    return members;
  }

  std::size_t max_depth_;
  bool cast_;
  bool too_deep_ = false;
  std::string_view problem_;
  namespace_scope scope_;
};

result<void> load_tree(std::string_view text, pugi::xml_document& tree) {
  std::optional<std::string> converted;
  if (find_non_utf8(text)) {
    auto declared = transcode(text, {});
    if (!declared) return fail(std::move(declared.error()));
    converted = std::move(*declared);
    if (converted) text = *converted;
    if (auto valid = check_utf8(text); !valid) return fail(std::move(valid.error()));
  }
  constexpr unsigned options =
      pugi::parse_cdata | pugi::parse_escapes | pugi::parse_eol | pugi::parse_doctype;
  auto read = tree.load_buffer(text.data(), text.size(), options, pugi::encoding_utf8);
  std::string repaired;
  if (read.status == pugi::status_bad_attribute) {
    text = repaired = with_quoted_attributes(text);
    read = tree.load_buffer(text.data(), text.size(), options, pugi::encoding_utf8);
  }
  if (!read) {
    const auto before = text.substr(0, static_cast<std::size_t>(read.offset));
    return fail(fault::invalid,
                fmt::format("invalid XML on line {}: {}", std::ranges::count(before, '\n') + 1,
                            ascii_lower(read.description())));
  }
  return {};
}

/// Returns the memory that pugixml's tree of `text` will take.
std::size_t tree_memory(std::string_view text) {
  constexpr std::size_t node_bytes = 64;
  constexpr std::size_t attribute_bytes = 40;
  auto bytes = text.size();
  // Each start tag is a node, and so is any text after a tag.
  char before = ' ';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) <= ' ') continue;
    if ((before == '<' && c != '/') || (before == '>' && c != '<')) bytes += node_bytes;
    if (c == '=') bytes += attribute_bytes;
    before = c;
  }
  return bytes;
}

}  // namespace

bool is_document(std::string_view text) {
  pugi::xml_document tree;
  return load_tree(text, tree) &&
         converter{json::depth_ceiling, false}.document(tree.document_element());
}

result<value> parse(std::string_view text, std::size_t max_depth, bool cast) {
  const value_meter::charge for_tree{tree_memory(text)};
  pugi::xml_document tree;
  if (auto loaded = load_tree(text, tree); !loaded) return fail(std::move(loaded.error()));
  for (const auto& node : tree.children()) {
    // pugixml would leave each entity reference as text.
    if (node.type() == pugi::node_doctype &&
        std::string_view{node.value()}.find("<!ENTITY") != std::string_view::npos) {
      return fail(fault::invalid, "the XML declares entities, which eddy does not expand");
    }
  }
  return converter{max_depth, cast}.document(tree.document_element());
}

}  // namespace eddy::xml
