#include "core/config/source_text.hpp"

#include <algorithm>
#include <bit>

#include "core/base/number_text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::config {
namespace {

constexpr std::string_view white_space = " \t\n";

bool is_space(char c) { return white_space.find(c) != std::string_view::npos; }

struct escape {
  std::size_t length;
  /// Whether the escape stands for white space, or for nothing.
  bool blank;
};

/// Measures the escape at the start of `text`, in a double-quoted scalar.
escape measure_escape(std::string_view text) {
  const char letter = text.size() > 1 ? text[1] : '\n';
  const std::size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (digits == 0) return {2, letter == 'n' || letter == 't' || is_space(letter)};
  const auto code = number_from<std::uint32_t>(text.substr(2, digits), 16).value_or(0);
  return {2 + digits, code == ' ' || code == '\t' || code == '\n'};
}

/// How many bytes the UTF-8 character that starts with `lead` has.
std::size_t character_length(char lead) {
  return static_cast<std::size_t>(std::max(1, std::countl_one(static_cast<unsigned char>(lead))));
}

/// A position in YAML that never passes the end.
class cursor {
 public:
  cursor(std::string_view yaml, std::size_t at) : yaml_{yaml} { advance(at); }

  std::size_t offset() const { return at_; }
  std::string_view rest() const { return yaml_.substr(at_); }
  char peek() const { return at_ < yaml_.size() ? yaml_[at_] : '\0'; }

  void advance(std::size_t count) { at_ += std::min(count, yaml_.size() - at_); }
  void skip_space() { advance(rest().find_first_not_of(white_space)); }
  void skip_to_end_of_line() { advance(rest().find('\n')); }

  /// Skips anchors and tags, and any comments after them.
  void skip_properties() {
    for (skip_space(); peek() == '&' || peek() == '!' || peek() == '#'; skip_space()) {
      advance(rest().find_first_of(peek() == '#' ? "\n" : white_space));
    }
  }

  /// Skips a scalar's opening quote or block header.
  scalar_style enter_scalar() {
    const char opening = peek();
    if (opening == '|' || opening == '>') {
      skip_to_end_of_line();
      advance(1);
      return scalar_style::block;
    }
    if (opening != '"' && opening != '\'') return scalar_style::plain;
    advance(1);
    return opening == '"' ? scalar_style::double_quoted : scalar_style::single_quoted;
  }

  /// Skips white space, in whichever way `style` lets it be written.
  void skip_blanks(scalar_style style) {
    for (skip_space(); style == scalar_style::double_quoted && peek() == '\\'; skip_space()) {
      const auto next = measure_escape(rest());
      if (!next.blank) return;
      advance(next.length);
    }
  }

 private:
  std::string_view yaml_;
  std::size_t at_ = 0;
};

}  // namespace

source_text::source_text(std::string_view raw) : line_starts_{0} {
  raw = utf8::without_bom(raw);
  text_.reserve(raw.size());
  for (std::size_t at = 0; at < raw.size(); ++at) {
    if (raw.substr(at).starts_with("\r\n")) continue;
    text_ += raw[at] == '\r' ? '\n' : raw[at];
    if (text_.back() == '\n') line_starts_.push_back(text_.size());
  }
}

position source_text::position_of(std::size_t offset) const {
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  return {static_cast<std::uint32_t>(next_line - line_starts_.begin()),
          static_cast<std::uint32_t>(offset - *std::prev(next_line) + 1)};
}

std::string_view source_text::line_at(std::size_t offset) const {
  const auto line = text().substr(line_starts_[position_of(offset).line - 1]);
  return line.substr(0, line.find('\n'));
}

traced_scalar trace_scalar(std::string_view yaml, std::size_t start, std::string_view text) {
  cursor source{yaml, start};
  source.skip_properties();
  traced_scalar traced{.text = std::string{text}, .style = source.enter_scalar()};
  auto& origins = traced.origins;

  // YAML adds, drops and rewrites white space, but keeps everything else in order.
  while (origins.size() < text.size()) {
    const char next = text[origins.size()];
    if (is_space(next)) {
      origins.push_back(source.offset());
      if (source.peek() == next) source.advance(1);
      continue;
    }
    source.skip_blanks(traced.style);
    if (traced.style == scalar_style::double_quoted && source.peek() == '\\') {
      origins.insert(origins.end(), character_length(next), source.offset());
      source.advance(measure_escape(source.rest()).length);
    } else {
      origins.push_back(source.offset());
      source.advance(traced.style == scalar_style::single_quoted && next == '\'' ? 2 : 1);
    }
  }
  origins.resize(text.size());
  return traced;
}

}  // namespace eddy::config
