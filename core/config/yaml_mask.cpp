#include "core/config/yaml_mask.hpp"

#include <algorithm>
#include <utility>

#include "core/base/regex.hpp"
#include "core/config/yaml.hpp"
#include "core/encoding/utf8.hpp"
#include "core/encoding/yaml_parser.hpp"

namespace eddy::config {
namespace {

/// Valid in a plain scalar and in an anchor, and not valid after a backslash.
constexpr char mask_letter = 'z';
constexpr std::size_t surrogate_pair_length = 12;

/// Decodes the two escapes with which JSON writes a character past U+FFFF. Returns 0 if `text`
/// does not start with such a pair.
char32_t leading_surrogate_pair(std::string_view text) {
  static const RE2 pair{R"(\\u((?i)d[89ab][\da-f]{2})\\u((?i)d[c-f][\da-f]{2}))", RE2::Latin1};
  unsigned high = 0;
  unsigned low = 0;
  const auto escapes = text.substr(0, surrogate_pair_length);
  if (!full_match(escapes, pair, RE2::Hex(&high), RE2::Hex(&low))) return 0;
  return 0x10000 + ((high - 0xD800) << 10U) + (low - 0xDC00);
}

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// Masks the tab that the parser stopped at. Returns false if it stopped for another reason, or if
/// the tab indents a key or a list item.
bool mask_tab(std::string& masked, const yaml_parser_t& stopped) {
  const auto tab = stopped.problem_mark.index;
  if (stopped.error != YAML_SCANNER_ERROR || masked[tab] != '\t') return false;
  const std::string_view text = masked;
  const std::string_view context = stopped.context != nullptr ? stopped.context : "";
  if (context.ends_with("block scalar")) {
    // After the indentation of a block's first line, a tab is text.
    static const RE2 first_line{R"([^\n]*\n[ \n]* )", RE2::Latin1};
    const auto header = stopped.context_mark.index;
    if (!full_match(text.substr(header, tab - header), first_line)) return false;
    masked[tab] = mask_letter;
    return true;
  }
  static const RE2 entry{R"(^(?:-\s|[^"'\[{].*:\s|["'][^"']*["']:))", RE2::Latin1};
  const auto end = std::min(text.find_first_not_of(" \t", tab), text.size());
  const bool harmless =
      end == text.size() || is_one_of(text[end], "#\n") || stopped.flow_level > 0 ||
      (context.ends_with("next token") && !partial_match(text.substr(end), entry));
  if (harmless) std::fill_n(&masked[tab], end - tab, ' ');
  return harmless;
}

/// Joins a key to a bracketed or quoted value below it that is not indented, as pasted JSON often
/// is not. Returns false if the parser stopped for another reason.
bool mask_line_break(std::string& masked, std::size_t key_end, const yaml_parser_t& stopped) {
  static const RE2 gap{R"(:\s+[\[{"'])", RE2::Latin1};
  if (stopped.problem == nullptr || !std::string_view{stopped.problem}.ends_with("':'"))
    return false;
  const auto text = std::string_view{masked}.substr(0, stopped.context_mark.index + 1);
  if (key_end >= text.size() || !full_match(text.substr(key_end), gap)) return false;
  std::fill(&masked[key_end + 1], &masked[text.size() - 1], ' ');
  return true;
}

/// Only the parser can tell white space between tokens from white space in a scalar, so each repair
/// costs one pass over the text. The passes share a budget.
void mask_white_space(std::string& masked) {
  constexpr std::size_t max_parsed_bytes = std::size_t{8} << 20U;
  for (std::size_t parsed = 0; parsed < max_parsed_bytes;) {
    yaml_parser parser{masked};
    const auto& state = parser.state();
    std::size_t last_end = 0;
    while (parser.next() && parser.event().type != YAML_STREAM_END_EVENT) {
      if (std::cmp_greater(state.flow_level, max_depth)) return;
      last_end = parser.event().end_mark.index;
    }
    if (!mask_tab(masked, state) && !mask_line_break(masked, last_end, state)) return;
    parsed += state.offset;
  }
}

}  // namespace

std::string mask_for_libyaml(std::string_view yaml) {
  std::string masked{yaml};
  bool in_anchor = false;
  bool escaped = false;
  char last_visible = ' ';
  for (std::size_t at = 0; at < yaml.size(); ++at) {
    const char c = yaml[at];
    const char next = at + 1 < yaml.size() ? yaml[at + 1] : '\n';
    // libyaml counts characters, refuses some, and takes others for line breaks.
    const bool non_ascii = static_cast<unsigned char>(c) >= 0x7f;
    // libyaml refuses `{address: :80}` and `{drop:}`. The colon of `{"a":1}` is not masked.
    const bool colon = c == ':' && !is_one_of(next, " \t\n") && !is_one_of(last_visible, "\"']}");
    if (non_ascii || colon || (in_anchor && is_one_of(c, "./$?@+="))) masked[at] = mask_letter;
    // libyaml has no escape for an apostrophe, or for half of a surrogate pair.
    escaped = c == '\\' && !escaped;
    if (escaped && next == '\'') masked[at] = mask_letter;
    if (escaped && next == 'u' && leading_surrogate_pair(yaml.substr(at)) != 0) {
      masked[at] = masked[at + surrogate_pair_length / 2] = mask_letter;
    }
    in_anchor = c == '&' || c == '*' || (in_anchor && !is_one_of(c, " \t\n\\"));
    if (!is_one_of(c, " \t\n")) last_visible = c;
  }
  mask_white_space(masked);
  return masked;
}

traced_scalar unmask(const traced_scalar& parsed, std::string_view masked, std::string_view yaml) {
  traced_scalar restored{.style = parsed.style};
  for (std::size_t at = 0; at < parsed.text.size(); ++at) {
    const auto origin = parsed.origins[at];
    if (parsed.text[at] != mask_letter || masked[origin] != mask_letter) {
      restored.text += parsed.text[at];
    } else if (yaml[origin] != '\\' || parsed.style != scalar_style::double_quoted) {
      restored.text += yaml[origin];
    } else if (const auto code = leading_surrogate_pair(yaml.substr(origin)); code != 0) {
      utf8::append(restored.text, code);
      at += surrogate_pair_length - 1;
    }
    restored.origins.resize(restored.text.size(), origin);
  }
  return restored;
}

}  // namespace eddy::config
