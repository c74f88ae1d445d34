// libyaml's emitter cannot indent a list inside a map as Bento does.

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/yaml.hpp"
#include "formats/yaml/scalars.hpp"

namespace eddy::yaml {
namespace {

constexpr std::size_t indent_step = 4;
constexpr std::size_t longest_simple_key = 128;

constexpr bool is_letter(char c) {
  return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || static_cast<unsigned char>(c) >= 0x80;
}

/// Orders runs of digits as numbers, and letters after other characters unless a number precedes.
bool naturally_less(std::string_view a, std::string_view b) {
  const auto take_number = [](std::string_view& text) {
    const auto run = take_front(text, text.find_first_not_of("0123456789"));
    const auto digits = run.substr(std::min(run.find_first_not_of('0'), run.size()));
    return std::tuple{digits.size(), digits, run.size()};
  };
  for (bool after_number = false; !a.empty() && !b.empty();) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      if (const auto x = take_number(a), y = take_number(b); x != y) return x < y;
      after_number = true;
      continue;
    }
    const auto rank = [after_number](char c) {
      const int kind = is_letter(c) ? (after_number ? -1 : 2) : (is_digit(c) ? 1 : 0);
      return std::pair{kind, static_cast<unsigned char>(c)};
    };
    if (a[0] != b[0]) return rank(a[0]) < rank(b[0]);
    a.remove_prefix(1);
    b.remove_prefix(1);
    after_number = false;
  }
  return a.size() < b.size();
}

constexpr bool is_printable(char32_t code) {
  return (code >= ' ' && code < 0x7f) ||
         (code >= 0xa0 && code <= 0xfffd && code != 0xfeff && code != 0x2028 && code != 0x2029);
}

bool is_printable_but_for(std::string_view text, std::string_view allowed) {
  while (!text.empty()) {
    const bool excepted = allowed.find(text[0]) != std::string_view::npos;
    if (!is_printable(utf8::take(text)) && !excepted) return false;
  }
  return true;
}

bool has_indicators(std::string_view text) {
  constexpr auto none = std::string_view::npos;
  const bool alone = text.size() == 1 || text[1] == ' ';
  return std::string_view{" #,[]{}&*!|>'\"%@`"}.find(text[0]) != none ||
         (alone && (text[0] == '-' || text[0] == '?')) || text.starts_with("---") ||
         text.starts_with("...") || text.ends_with(' ') || text.ends_with(':') ||
         text.find(": ") != none || text.find(" #") != none;
}

std::string double_quoted(std::string_view text) {
  static constexpr std::u32string_view special{U"\0\a\b\t\n\v\f\r\x1b\"\\\x85\u2028\u2029", 14};
  constexpr std::string_view letters = "0abtnvfre\"\\NLP";
  std::string out = "\"";
  while (!text.empty()) {
    const char32_t code = utf8::take(text);
    const auto number = static_cast<std::uint32_t>(code);
    if (const auto index = special.find(code); index != std::u32string_view::npos) {
      out.append({'\\', letters[index]});
    } else if (is_printable(code)) {
      utf8::append(out, code);
    } else if (code <= 0xff) {
      out += fmt::format("\\x{:02X}", number);
    } else {
      out += code <= 0xffff ? fmt::format("\\u{:04X}", number) : fmt::format("\\U{:08X}", number);
    }
  }
  return out + '"';
}

std::string on_one_line(std::string_view text) {
  if (!is_utf8(text)) return "!!binary " + base64_encode(text);
  if (looks_typed(text) || !is_printable_but_for(text, "")) return double_quoted(text);
  if (!has_indicators(text)) return std::string{text};
  std::string out = "'";
  for (const char c : text) out.append(c == '\'' ? 2 : 1, c);
  return out + '\'';
}

bool suits_a_block(std::string_view text) {
  return text.find('\n') != std::string_view::npos && is_printable_but_for(text, "\n\t") &&
         text.find(" \n") == std::string_view::npos && !text.ends_with(' ') &&
         !text.starts_with('\t');
}

class block_writer {
 public:
  explicit block_writer(std::size_t max_bytes) : max_bytes_{max_bytes} {}

  result<std::string> document(const value& root) {
    if (is_nested(root)) {
      collection(root, 0);
    } else {
      scalar(root, 0, indent_step);
    }
    if (full()) return fail(fault::too_large, "the YAML is too large");
    return std::move(out_);
  }

 private:
  static bool is_nested(const value& content) {
    return !content.items().empty() || !content.members().empty();
  }

  bool full() const { return out_.size() > max_bytes_; }

  /// The first entry goes on the line that has been started.
  void collection(const value& content, std::size_t indent) {
    bool first = true;
    const auto start_entry = [&] { out_.append(std::exchange(first, false) ? 0 : indent, ' '); };
    for (const auto& item : content.items()) {
      if (full()) return;
      start_entry();
      out_ += "- ";
      after_indicator(item, indent, indent + 2);
    }
    std::vector<const value::member*> members;
    for (const auto& member : content.members()) members.push_back(&member);
    std::ranges::sort(members, naturally_less, &value::member::key);
    for (const auto* member : members) {
      if (full()) return;
      start_entry();
      entry(*member, indent);
    }
  }

  void entry(const value::member& member, std::size_t indent) {
    const auto deeper = (indent / indent_step + 1) * indent_step;
    const auto key = on_one_line(member.key());
    if (member.key().size() > longest_simple_key) {
      out_.append("? ").append(key).append("\n").append(indent, ' ').append(": ");
      after_indicator(member.content, indent, indent + 2);
    } else if (is_nested(member.content)) {
      out_.append(key).append(":\n").append(deeper, ' ');
      collection(member.content, deeper);
    } else {
      out_.append(key).append(": ");
      scalar(member.content, indent, deeper);
    }
  }

  void after_indicator(const value& content, std::size_t indent, std::size_t deeper) {
    if (is_nested(content)) return collection(content, deeper);
    scalar(content, indent, deeper);
  }

  void scalar(const value& content, std::size_t indent, std::size_t deeper) {
    if (content.is_text() && suits_a_block(content.text())) {
      return block(content.text(), indent, deeper);
    }
    out_ += content.is_text() ? on_one_line(content.text()) : to_text(content);
    out_ += '\n';
  }

  void block(std::string_view text, std::size_t indent, std::size_t deeper) {
    out_ += '|';
    if (text[0] == ' ' || text[0] == '\n') out_ += std::to_string(deeper - indent);
    if (!text.ends_with('\n')) out_ += '-';
    if (text == "\n" || text.ends_with("\n\n")) out_ += '+';
    out_ += '\n';
    while (!text.empty() && !full()) {
      const auto line = text.substr(0, text.find('\n'));
      out_.append(line.empty() ? 0 : deeper, ' ').append(line).append("\n");
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  }

  std::size_t max_bytes_;
  std::string out_;
};

}  // namespace

result<std::string> write(const value& document, std::size_t max_bytes) {
  return block_writer{max_bytes}.document(document);
}

}  // namespace eddy::yaml
