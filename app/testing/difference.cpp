#include "app/testing/difference.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_excerpt_bytes = 200;
constexpr std::size_t max_lines_shown = 20;

bool continues_character(std::string_view text, std::size_t at) {
  return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U;
}

/// Returns an excerpt of `text` from about `start`, with "..." where it is cut.
std::string excerpt_from(std::string_view text, std::size_t start) {
  while (start > 0 && continues_character(text, start)) --start;
  auto end = std::min(text.size(), start + max_excerpt_bytes);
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
    text += fmt::format("\n  {} {}", mark, printable_excerpt(line));
  }
  if (lines.size() > max_lines_shown) {
    text += fmt::format("\n  {} ({} more lines)", mark, lines.size() - max_lines_shown);
  }
  return text;
}

/// Returns a diff that omits the lines that both texts start and end with.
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

std::string brief_json(const value& content) { return excerpt_from(json::write(content), 0); }

std::string step_to(std::string_view key) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool bare = !key.empty() && std::ranges::all_of(key, in_word);
  return '.' + (bare ? std::string{key} : json::write(key));
}

void compare_parts(const value* first, const value* second, const std::string& path,
                   const difference_handler& report) {
  if (first == nullptr || second == nullptr) return report(path, first, second);
  if (first->is_object() && second->is_object()) {
    for (const auto& member : first->members()) {
      compare_parts(&member.content, second->find(member.key()), path + step_to(member.key()),
                    report);
    }
    for (const auto& member : second->members()) {
      if (first->find(member.key()) != nullptr) continue;
      report(path + step_to(member.key()), nullptr, &member.content);
    }
  } else if (first->is_array() && second->is_array()) {
    const auto item = [](const value* list, std::size_t i) {
      return i < list->items().size() ? &list->items()[i] : nullptr;
    };
    for (std::size_t i = 0; i < std::max(first->items().size(), second->items().size()); ++i) {
      compare_parts(item(first, i), item(second, i), fmt::format("{}.{}", path, i), report);
    }
  } else if (*first != *second) {
    report(path, first, second);
  }
}

}  // namespace

std::string printable_excerpt(std::string_view text) {
  return quoted_unless_plain(excerpt_from(text, 0));
}

std::string text_difference(std::string_view expected, std::string_view received) {
  if (expected == received) return {};
  const auto expected_lines = lines_of(expected);
  const auto received_lines = lines_of(received);
  if (std::min(expected_lines.size(), received_lines.size()) > 2) {
    return line_difference(expected_lines, received_lines);
  }
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(expected, received).in1 - expected.begin());
  const auto start = same > max_excerpt_bytes / 2 ? same - (max_excerpt_bytes / 4) : 0;
  return fmt::format("\n  expected: {}\n  received: {}",
                     quoted_unless_plain(excerpt_from(expected, start)),
                     quoted_unless_plain(excerpt_from(received, start)));
}

void find_differences(const value& first, const value& second, const std::string& root,
                      const difference_handler& report) {
  compare_parts(&first, &second, root, report);
}

std::string json_difference(const value& expected, const value& received, extras extra) {
  std::string lines;
  std::size_t count = 0;
  const auto report = [&](const std::string& path, const value* wanted, const value* found) {
    if ((wanted == nullptr && extra == extras::allowed) || ++count > max_lines_shown) return;
    lines += fmt::format("\n  {}: ", path);
    if (wanted == nullptr) {
      lines += "unexpected " + brief_json(*found);
    } else if (found == nullptr) {
      lines += "missing, expected " + brief_json(*wanted);
    } else {
      lines += fmt::format("expected {}, received {}", brief_json(*wanted), brief_json(*found));
    }
  };
  find_differences(expected, received, "root", report);
  if (count > max_lines_shown) lines += fmt::format("\n  and {} more", count - max_lines_shown);
  return lines;
}

}  // namespace eddy::app
