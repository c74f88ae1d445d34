#include "core/base/spelling.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace eddy {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    auto diagonal = row[0]++;
    for (std::size_t i = 1; i <= b.size(); ++i) {
      const auto substitution = diagonal + (ascii_lower(letter) == ascii_lower(b[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({substitution, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

/// Best match first. So `len` suggests `length`, although `log` is only two edits away.
enum class match_kind : std::uint8_t { one_typo, prefix, several_typos, substring };

/// How `word` resembles `candidate`, and the edit distance between them.
using resemblance = std::pair<match_kind, std::size_t>;

std::optional<resemblance> resemblance_of(std::string_view word, std::string_view candidate) {
  if (word.size() > 2 * candidate.size() + 2) return std::nullopt;
  const auto distance = edit_distance(word, candidate);
  const bool misspelt =
      distance < word.size() && distance <= std::max<std::size_t>(2, word.size() / 3);
  constexpr std::size_t min_substring = 3;
  const auto place = word.size() < min_substring ? std::string::npos
                                                 : ascii_lower(candidate).find(ascii_lower(word));
  if (misspelt && distance <= 1) return resemblance{match_kind::one_typo, distance};
  if (place == 0) return resemblance{match_kind::prefix, distance};
  if (misspelt) return resemblance{match_kind::several_typos, distance};
  if (place != std::string::npos) return resemblance{match_kind::substring, distance};
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  std::optional<std::string_view> best;
  resemblance closest{match_kind::substring, SIZE_MAX};
  for (const auto candidate : candidates) {
    if (const auto found = resemblance_of(word, candidate); found && *found < closest) {
      best = candidate;
      closest = *found;
    }
  }
  return best;
}

}  // namespace eddy
