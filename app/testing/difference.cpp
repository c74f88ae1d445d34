#include "app/testing/difference.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t widest_excerpt = 200;
constexpr std::size_t max_lines_shown = 20;

bool continues_character(std::string_view text, std::size_t at) {
  return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U;
}

/// A stretch of `text` from about `start`, with dots for what is left out.
std::string stretch_of(std::string_view text, std::size_t start) {
  while (start > 0 && continues_character(text, start)) --start;
  auto end = std::min(text.size(), start + widest_excerpt);
  while (end > start + 1 && continues_character(text, end)) --end;
  return fmt::format("{}{}{}", start > 0 ? "..." : "", text.substr(start, end - start),
                     end < text.size() ? "..." : "");
}

std::string quoted_unless_plain(const std::string& text) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  const bool plain = !text.empty() && trim(text) == text && is_utf8(text) &&
                     !text.starts_with("\xEF\xBB\xBF") && std::ranges::none_of(text, is_control);
  return plain ? text : fmt::format("{:?}", text);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; start <= text.size();) {
    const auto end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

std::string marked_lines(char mark, std::span<const std::string_view> lines) {
  std::string text;
  for (const auto line : lines.first(std::min(lines.size(), max_lines_shown))) {
    text += fmt::format("\n  {} {}", mark, legible(line));
  }
  if (lines.size() > max_lines_shown) {
    text += fmt::format("\n  {} ({} more lines)", mark, lines.size() - max_lines_shown);
  }
  return text;
}

/// Leaves out the lines at both ends that the texts have in common.
std::string line_difference(std::span<const std::string_view> expected,
                            std::span<const std::string_view> received) {
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(expected, received).in1 - expected.begin());
  const auto before = expected.first(same).last(std::min<std::size_t>(same, 2));
  expected = expected.subspan(same);
  received = received.subspan(same);
  while (!expected.empty() && !received.empty() && expected.back() == received.back()) {
    expected = expected.first(expected.size() - 1);
    received = received.first(received.size() - 1);
  }
  return fmt::format("\n  from line {} (- expected, + received):{}{}{}", same + 1,
                     marked_lines(' ', before), marked_lines('-', expected),
                     marked_lines('+', received));
}

class json_comparison {
 public:
  explicit json_comparison(extras surplus) : surplus_{surplus} {}

  /// Either may be missing.
  void compare(const value* expected, const value* received, const std::string& path) {
    if (expected == nullptr) {
      if (surplus_ == extras::differ) note(path, "unexpected " + brief(*received));
    } else if (received == nullptr) {
      note(path, "missing, expected " + brief(*expected));
    } else if (expected->is_object() && received->is_object()) {
      compare_objects(*expected, *received, path);
    } else if (expected->is_array() && received->is_array()) {
      compare_arrays(expected->items(), received->items(), path);
    } else if (*expected != *received) {
      note(path, fmt::format("expected {}, received {}", brief(*expected), brief(*received)));
    }
  }

  std::string lines() const {
    if (count_ <= max_lines_shown) return lines_;
    return fmt::format("{}\n  and {} more", lines_, count_ - max_lines_shown);
  }

 private:
  static std::string brief(const value& content) { return stretch_of(json::write(content), 0); }

  static std::string step_to(std::string_view key) {
    const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const bool bare = !key.empty() && std::ranges::all_of(key, in_word);
    return '.' + (bare ? std::string{key} : json::write(key));
  }

  void compare_objects(const value& expected, const value& received, const std::string& path) {
    for (const auto& member : expected.members()) {
      compare(&member.content, received.find(member.key()), path + step_to(member.key()));
    }
    for (const auto& member : received.members()) {
      if (expected.find(member.key()) != nullptr) continue;
      compare(nullptr, &member.content, path + step_to(member.key()));
    }
  }

  void compare_arrays(std::span<const value> expected, std::span<const value> received,
                      const std::string& path) {
    for (std::size_t i = 0; i < std::max(expected.size(), received.size()); ++i) {
      compare(i < expected.size() ? &expected[i] : nullptr,
              i < received.size() ? &received[i] : nullptr, fmt::format("{}.{}", path, i));
    }
  }

  void note(const std::string& path, const std::string& what) {
    if (++count_ <= max_lines_shown) lines_ += fmt::format("\n  {}: {}", path, what);
  }

  extras surplus_;
  std::string lines_;
  std::size_t count_ = 0;
};

}  // namespace

std::string legible(std::string_view text) { return quoted_unless_plain(stretch_of(text, 0)); }

std::string text_difference(std::string_view expected, std::string_view received) {
  if (expected == received) return {};
  const auto expected_lines = lines_of(expected);
  const auto received_lines = lines_of(received);
  if (std::min(expected_lines.size(), received_lines.size()) > 2) {
    return line_difference(expected_lines, received_lines);
  }
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(expected, received).in1 - expected.begin());
  const auto start = same > widest_excerpt / 2 ? same - (widest_excerpt / 4) : 0;
  return fmt::format("\n  expected: {}\n  received: {}",
                     quoted_unless_plain(stretch_of(expected, start)),
                     quoted_unless_plain(stretch_of(received, start)));
}

std::string json_difference(const value& expected, const value& received, extras surplus) {
  json_comparison comparison{surplus};
  comparison.compare(&expected, &received, "root");
  return comparison.lines();
}

}  // namespace eddy::app
