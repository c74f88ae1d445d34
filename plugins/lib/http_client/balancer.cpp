#include "plugins/lib/http_client/balancer.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <xxhash.h>

namespace eddy::http {
namespace {

bool was_tried(std::span<upstream* const> tried, const upstream* one) {
  return std::ranges::find(tried, one) != tried.end();
}

/// Weighted rendezvous hashing: the server with the lowest distance gets the key. Adding or
/// removing a server then moves only that server's keys, and every eddy makes the same choice.
double distance_to(const upstream& one, std::uint64_t key) {
  const auto mixed = XXH3_64bits_withSeed(one.name.data(), one.name.size(), key);
  const double uniform = (static_cast<double>(mixed >> 11U) + 0.5) * 0x1p-53;
  return -std::log(uniform) / one.weight;
}

}  // namespace

balancer::balancer(std::vector<std::shared_ptr<upstream>> servers) : members{std::move(servers)} {
  std::multimap<double, upstream*> by_time;
  for (const auto& one : members) {
    for (unsigned i = 0; i < one->weight; ++i) by_time.emplace((i + 0.5) / one->weight, one.get());
  }
  for (const auto& [time, one] : by_time) turns_.push_back(one);
}

bool balancer::any_up() const {
  return members.empty() || std::ranges::any_of(members, &upstream::up);
}

duration balancer::outage_duration() const {
  auto start = members.empty() ? never : instant{};
  for (const auto& member : members) start = std::max(start, member->unreachable_since());
  return start == never ? duration{} : clock::now() - start;
}

upstream* balancer::pick(std::span<upstream* const> tried, std::string_view key) const {
  if (members.size() == 1) return tried.empty() ? members.front().get() : nullptr;
  return key.empty() ? pick_by_load(tried) : pick_by_key(tried, key);
}

upstream* balancer::pick_by_load(std::span<upstream* const> tried) const {
  const auto now = clock::now();
  using rank = std::tuple<bool, bool, double>;
  // Servers of equal rank take turns, however many others lie between them.
  const auto first = next_.load(std::memory_order_relaxed);
  upstream* best = nullptr;
  rank best_rank;
  auto next = first;
  for (std::size_t i = 0; i < turns_.size() && (best == nullptr || best_rank != rank{}); ++i) {
    const auto index = (first + i) % turns_.size();
    auto* one = turns_[index];
    if (one == best || was_tried(tried, one)) continue;
    const rank own{!one->up(), one->avoided(now),
                   static_cast<double>(one->in_flight.used()) / one->weight};
    if (best != nullptr && own >= best_rank) continue;
    best = one;
    best_rank = own;
    next = index + 1;
  }
  next_.store(next, std::memory_order_relaxed);
  return best;
}

upstream* balancer::pick_by_key(std::span<upstream* const> tried, std::string_view key) const {
  const auto now = clock::now();
  const auto hash = XXH3_64bits(key.data(), key.size());
  upstream* best = nullptr;
  std::tuple<bool, bool, double> best_rank;
  for (const auto& one : members) {
    if (was_tried(tried, one.get())) continue;
    // One slow call must not move the sessions of a server, so `avoided` is too eager here.
    const std::tuple own{!one->up(), one->ejected(now), distance_to(*one, hash)};
    if (best != nullptr && own >= best_rank) continue;
    best = one.get();
    best_rank = own;
  }
  return best;
}

}  // namespace eddy::http
