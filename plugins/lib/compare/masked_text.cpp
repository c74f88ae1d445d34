#include "plugins/lib/compare/masked_text.hpp"

#include <array>
#include <optional>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::compare {
namespace {

using redaction::mask_text;

/// The latest mask that only one side has, and where matching goes on after it.
struct open_mask {
  std::size_t other_side;
  std::array<std::string_view, 2> rest;
  /// The character that ends the hidden value, if its syntax tells.
  std::optional<char> stop;
};

std::optional<char> end_of_value_after(std::string_view before) {
  if (before.ends_with('=')) return '&';
  if (before.ends_with("=\"")) return '"';
  return std::nullopt;
}

}  // namespace

bool equal_outside_masks(masked_text left, masked_text right) {
  const std::array sides{left, right};
  std::array rest{left.text, right.text};
  std::optional<open_mask> open;
  const auto open_at = [&](std::size_t side) {
    auto& own = rest.at(side);
    const auto& [whole, has_masks] = sides.at(side);
    if (!has_masks || !own.starts_with(mask_text) || rest.at(1 - side).starts_with('*'))
      return false;
    const auto before = whole.substr(0, whole.size() - own.size());
    // The end of a longer row of stars is a mask only if it has something to stand for.
    if (auto& other = rest.at(1 - side); before.ends_with('*') && take_front(other, 1).empty())
      return false;
    while (own.starts_with(mask_text)) own.remove_prefix(mask_text.size());
    open = open_mask{1 - side, rest, end_of_value_after(before)};
    return true;
  };
  // Repetitive texts could take quadratic time. They count as different.
  for (auto steps = 64 * (left.text.size() + right.text.size() + 1); steps != 0; --steps) {
    if (rest[0].empty() && rest[1].empty()) return true;
    if (open_at(0) || open_at(1)) continue;
    if (!rest[0].empty() && rest[1].starts_with(rest[0].front())) {
      for (auto& one : rest) one.remove_prefix(1);
      continue;
    }
    if (!open) return false;
    auto& hidden = open->rest.at(open->other_side);
    if (hidden.empty() || hidden.front() == open->stop) return false;
    hidden.remove_prefix(1);
    rest = open->rest;
  }
  return false;
}

std::string without_removed_fields(std::string_view text,
                                   const std::function<bool(std::string_view)>& is_removed) {
  static const RE2 field{R"(<?([\w.\[\]%:-]+)["']?\s*[:=>]\s*["']?\*\*\*(?:</[\w:-]+>)?)"};
  std::string kept;
  std::array<re2::StringPiece, 2> found;
  while (field.Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, found.data(), 2)) {
    const auto start = static_cast<std::size_t>(found[0].data() - text.data());
    const auto end = start + found[0].size();
    kept += text.substr(0, is_removed({found[1].data(), found[1].size()}) ? start : end);
    text.remove_prefix(end);
  }
  kept += text;
  std::erase_if(kept,
                [](char c) { return std::string_view{"&;,\"' "}.find(c) != std::string::npos; });
  return kept;
}

std::size_t count_masks(std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find(mask_text); at != std::string_view::npos;
       at = text.find(mask_text, at + mask_text.size())) {
    ++count;
  }
  return count;
}

}  // namespace eddy::compare
