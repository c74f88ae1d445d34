#include "plugins/lib/http_server/window_table.hpp"

#include <algorithm>
#include <vector>

#include <xxhash.h>

namespace eddy::guards {

window_table::standing window_table::take(std::string_view key, instant now) {
  const auto hash = XXH3_64bits_withSeed(key.data(), key.size(), seed_);
  auto& part = stripes()[(hash >> 32U) % stripe_count];
  const std::lock_guard lock{part.mutex};
  if (part.windows.size() >= part.next_sweep) sweep(part, now);
  auto& own = part.windows[hash];
  if (now >= own.end) own = {later(now, interval_)};
  const bool allowed = own.taken < count_;
  if (allowed) ++own.taken;
  return {allowed, count_ - own.taken, own.end - now};
}

void window_table::sweep(stripe& part, instant now) const {
  auto& windows = part.windows;
  std::erase_if(windows, [now](const auto& one) { return now >= one.second.end; });
  // A flood of new keys must not free a client that is at its limit, so the least used go first.
  if (const auto kept = stripe_capacity_ - stripe_capacity_ / 8; windows.size() > kept) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> by_use;
    by_use.reserve(windows.size());
    for (const auto& [hash, one] : windows) by_use.emplace_back(one.taken, hash);
    const auto last = by_use.end() - static_cast<std::ptrdiff_t>(kept);
    std::ranges::nth_element(by_use, last);
    std::for_each(by_use.begin(), last, [&](const auto& one) { windows.erase(one.second); });
  }
  constexpr std::size_t few = 16;
  part.next_sweep = std::min(2 * windows.size() + few, stripe_capacity_);
}

std::size_t window_table::size() {
  std::size_t total = 0;
  for (auto& part : stripes()) {
    const std::lock_guard lock{part.mutex};
    total += part.windows.size();
  }
  return total;
}

}  // namespace eddy::guards
