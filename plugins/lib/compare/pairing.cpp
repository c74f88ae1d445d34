#include "plugins/lib/compare/pairing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_map>

#include <xxhash.h>

#include "core/base/text.hpp"

namespace eddy::compare {
namespace {

std::uint64_t hash_of(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

/// How strongly an equal value suggests the same item. A number may be only a rank or a count.
double weight_of(std::string_view key, const value& leaf) {
  if (equal_ignoring_case(key, "id")) return 4;
  return leaf.is_string() ? 2 : 1;
}

/// Calls `visit` with a hash of the path and value of each scalar, and with its weight.
template <class Visit>
void each_leaf(const value& item, std::string_view key, std::uint64_t path, Visit& visit) {
  for (const auto& inner : item.items()) each_leaf(inner, key, path + 1, visit);
  for (const auto& member : item.members()) {
    each_leaf(member.content, member.key(), hash_of(member.key(), path), visit);
  }
  if (!item.is_array() && !item.is_object())
    visit(hash_of(to_text(item), path), weight_of(key, item));
}

class pair_finder {
 public:
  pair_finder(std::span<const value> left, std::span<const value> right)
      : sides_{left, right},
        taken_{std::vector<bool>(left.size()), std::vector<bool>(right.size())} {}

  pairing find() && {
    for (std::size_t i = 0; i < std::min(sides_[0].size(), sides_[1].size()); ++i) {
      if (sides_[0][i] == sides_[1][i]) take(i, i);
    }
    pair_equal();
    pair_similar();
    std::ranges::sort(found_.pairs);
    found_.reordered = !std::ranges::is_sorted(found_.pairs, {}, &index_pair::second);
    const auto left = unpaired(0);
    const auto right = unpaired(1);
    for (std::size_t n = 0; n < std::min(left.size(), right.size()); ++n) take(left[n], right[n]);
    return std::move(found_);
  }

 private:
  using index_pair = std::pair<std::size_t, std::size_t>;

  void take(std::size_t left, std::size_t right) {
    if (taken_[0][left] || taken_[1][right]) return;
    taken_[0][left] = taken_[1][right] = true;
    found_.pairs.emplace_back(left, right);
  }

  std::vector<std::size_t> unpaired(std::size_t side) const {
    std::vector<std::size_t> free;
    for (std::size_t i = 0; i < taken_.at(side).size(); ++i) {
      if (!taken_.at(side)[i]) free.push_back(i);
    }
    return free;
  }

  /// Pairs the items that have all the same scalars, in any order.
  void pair_equal() {
    const auto digest = [](const value& item) {
      std::uint64_t sum = 0;
      auto add = [&](std::uint64_t leaf, double /*weight*/) { sum += leaf; };
      each_leaf(item, {}, 0, add);
      return sum;
    };
    std::multimap<std::uint64_t, std::size_t> waiting;
    for (const auto right : unpaired(1)) waiting.emplace(digest(sides_[1][right]), right);
    for (const auto left : unpaired(0)) {
      const auto own = digest(sides_[0][left]);
      if (const auto first = waiting.lower_bound(own);
          first != waiting.end() && first->first == own) {
        take(left, waiting.extract(first).mapped());
      }
    }
  }

  /// Each scalar votes for the pairs of items that have it. A common one says little.
  void pair_similar() {
    constexpr std::size_t max_holders = 16;
    struct holders {
      std::array<std::vector<std::size_t>, 2> items;
      double weight = 0;
    };
    std::unordered_map<std::uint64_t, holders> by_leaf;
    for (const std::size_t side : {0, 1}) {
      for (const auto index : unpaired(side)) {
        auto add = [&](std::uint64_t leaf, double weight) {
          auto& own = by_leaf[leaf];
          own.items.at(side).push_back(index);
          own.weight = weight;
        };
        each_leaf(sides_.at(side)[index], {}, 0, add);
      }
    }
    std::map<index_pair, double> votes;
    for (const auto& [leaf, own] : by_leaf) {
      const auto most = std::max(own.items[0].size(), own.items[1].size());
      if (most > max_holders) continue;
      for (const auto left : own.items[0]) {
        for (const auto right : own.items[1])
          votes[{left, right}] += own.weight / static_cast<double>(most);
      }
    }
    std::vector<std::pair<index_pair, double>> ranked{votes.begin(), votes.end()};
    std::ranges::stable_sort(ranked, {}, [](const auto& one) {
      // Sums of the same votes can differ by rounding, which must not decide a tie.
      return std::pair{-std::lround(one.second * 1000), one.first.first != one.first.second};
    });
    for (const auto& [both, score] : ranked) take(both.first, both.second);
  }

  std::array<std::span<const value>, 2> sides_;
  std::array<std::vector<bool>, 2> taken_;
  pairing found_;
};

}  // namespace

pairing pair_items(std::span<const value> left, std::span<const value> right) {
  return pair_finder{left, right}.find();
}

}  // namespace eddy::compare
