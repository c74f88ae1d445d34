#include <algorithm>
#include <ranges>
#include <unordered_map>

#include <fmt/core.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/yaml_parser.hpp"
#include "core/value/json.hpp"
#include "formats/byte_reader.hpp"
#include "formats/yaml.hpp"
#include "formats/yaml/scalars.hpp"

namespace eddy::yaml {
namespace {

/// A block scalar that is the whole document need not be indented, but libyaml requires it.
std::optional<std::string> with_root_block_indented(std::string_view text) {
  static const RE2 header{R"((?:\xEF\xBB\xBF)?(?:[ \t]*(?:#.*)?\r?\n|%.*\n)*)"
                          R"((?:---\s)?(?:\s|#.*\n|[!&]\S*\s)*[|>][+-]?[ \t]*(?:#.*)?\r?\n)",
                          RE2::Latin1};
  static const RE2 marker{R"((?:---|\.\.\.)(?:\s|$))", RE2::Latin1};
  auto after = piece_of(text);
  if (!RE2::Consume(&after, header)) return std::nullopt;
  std::string indented{take_front(text, text.size() - after.size())};
  const auto first = text.find_first_not_of("\r\n");
  if (first == std::string_view::npos || text[first] == ' ') return std::nullopt;
  while (!text.empty()) {
    if (auto line = piece_of(text); RE2::Consume(&line, marker)) break;
    indented.append(" ").append(take_front(text, std::min(text.find('\n'), text.size()) + 1));
  }
  return indented.append(text);
}

/// Builds values from libyaml's events. An alias shares its anchor's value.
class tree_reader {
 public:
  tree_reader(std::string_view text, std::size_t max_depth)
      : text_{text},
        max_depth_{std::min(max_depth, json::depth_ceiling)},
        alias_budget_{(std::size_t{1} << 20U) + 100 * text.size()},
        scan_budget_{(std::size_t{1} << 20U) + 16 * text.size()},
        parser_{text} {}

  value document() {
    advance();
    if (advance() != YAML_DOCUMENT_START_EVENT) return nullptr;
    advance();
    auto root = node(0);
    advance();
    while (advance() == YAML_DOCUMENT_START_EVENT) {
      // A last `---` starts a document that holds nothing.
      if (advance() != YAML_SCALAR_EVENT || event().start_mark.index != event().end_mark.index) {
        refuse("a second document follows the first");
      }
      advance();
    }
    return root;
  }

 private:
  [[noreturn]] static void refuse(std::size_t line, std::string_view cause) {
    throw formats::read_error{fault::invalid,
                              fmt::format("invalid YAML on line {}: {}", line + 1, cause)};
  }
  [[noreturn]] void refuse(std::string_view cause) const { refuse(event().start_mark.line, cause); }

  void check_depth(std::size_t depth) const {
    if (depth <= max_depth_) return;
    refuse(fmt::format("it is nested deeper than limits.max_json_depth ({})", max_depth_));
  }

  yaml_event_type_t advance() {
    const auto& state = parser_.state();
    if (!parser_.next()) {
      const auto breaks = std::ranges::count(text_.substr(0, state.problem_offset), '\n');
      refuse(state.error == YAML_READER_ERROR ? static_cast<std::size_t>(breaks)
                                              : state.problem_mark.line,
             state.problem);
    }
    // For each token, libyaml looks at every bracket that is open.
    const auto open_brackets = static_cast<std::size_t>(state.flow_level);
    if (open_brackets > scan_budget_) refuse("too much of it is deep within brackets");
    scan_budget_ -= open_brackets;
    return event().type;
  }

  /// Reads the node that the current event starts, and stops on its last event.
  value node(std::size_t depth) {
    if (event().type == YAML_ALIAS_EVENT) return alias(depth);
    const bool is_scalar = event().type == YAML_SCALAR_EVENT;
    const bool is_list = event().type == YAML_SEQUENCE_START_EVENT;
    const std::string anchor{parser_.anchor()};
    if (!is_scalar) check_depth(depth + 1);
    auto content = is_scalar ? scalar() : is_list ? sequence(depth + 1) : mapping(depth + 1);
    if (!anchor.empty()) anchors_.insert_or_assign(anchor, content);
    return content;
  }

  value alias(std::size_t depth) {
    const auto found = anchors_.find(std::string{parser_.anchor()});
    if (found == anchors_.end()) refuse("an alias has no anchor before it, or is inside it");
    if (found->second.weight() > alias_budget_) refuse("its aliases expand too far");
    alias_budget_ -= found->second.weight();
    check_depth(depth + found->second.depth());
    return found->second;
  }

  const yaml_event_t& event() const { return parser_.event(); }

  value scalar() const {
    const auto text = parser_.scalar_text();
    const auto tag = parser_.scalar_tag();
    if (tag == "tag:yaml.org,2002:binary") {
      std::string digits{text};
      std::erase_if(digits, [](char c) { return c == '\n' || c == ' '; });
      const auto bytes = base64_decode(digits);
      if (!bytes) refuse("!!binary is not base64");
      return *bytes;
    }
    const bool wants_number = tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG;
    const bool tagged_type =
        wants_number || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG || tag == YAML_TIMESTAMP_TAG;
    if (!tagged_type && event().data.scalar.plain_implicit == 0) return text;
    auto meaning = resolve(text);
    if (!meaning) refuse("a number is infinite or NaN");
    if (tagged_type && (meaning->is_string() || wants_number != meaning->is_number())) {
      refuse("a value does not fit its tag");
    }
    return std::move(*meaning);
  }

  value sequence(std::size_t depth) {
    value::array items;
    while (advance() != YAML_SEQUENCE_END_EVENT) items.push_back(node(depth));
    return items;
  }

  value mapping(std::size_t depth) {
    const auto first_line = event().start_mark.line;
    value::object members;
    value::array merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const bool is_scalar = event().type == YAML_SCALAR_EVENT;
      const bool merges =
          is_scalar && event().data.scalar.plain_implicit != 0 && parser_.scalar_text() == "<<";
      const auto key = node(depth);
      if (key.is_array() || key.is_object()) refuse("a key is a list or a map");
      value name = is_scalar ? value{parser_.scalar_text()} : value{to_text(key)};
      advance();
      auto content = node(depth);
      if (!merges) {
        members.emplace_back(std::move(name), std::move(content));
      } else if (content.is_array()) {
        merged.insert(merged.end(), content.items().begin(), content.items().end());
      } else {
        merged.push_back(std::move(content));
      }
    }
    const auto count = members.size();
    value own{std::move(members)};
    if (own.members().size() != count) refuse(first_line, "the map has a key twice");
    if (merged.empty()) return own;
    if (!std::ranges::all_of(merged, &value::is_object)) refuse(first_line, "<< takes only maps");
    return merge(own, merged);
  }

  /// A map's own keys win, and then those of the earlier source.
  static value merge(const value& own, const value::array& sources) {
    value::object all;
    for (const auto& source : sources | std::views::reverse) {
      all.insert(all.end(), source.members().begin(), source.members().end());
    }
    all.insert(all.end(), own.members().begin(), own.members().end());
    return all;
  }

  std::string_view text_;
  std::size_t max_depth_;
  std::size_t alias_budget_;
  std::size_t scan_budget_;
  yaml_parser parser_;
  std::unordered_map<std::string, value> anchors_;
};

}  // namespace

result<value> parse(std::string_view text, std::size_t max_depth) {
  if (text.empty()) return value{};
  // libyaml reads UTF-16 by its byte order mark.
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff")) {
    if (auto valid = check_utf8(text); !valid) return fail(std::move(valid.error()));
  }
  const auto indented = with_root_block_indented(text);
  if (indented) text = *indented;
  return formats::catching_read_errors([&] { return tree_reader{text, max_depth}.document(); });
}

}  // namespace eddy::yaml
