#include "plugins/lib/archive/latency.hpp"

#include <algorithm>
#include <cmath>

namespace eddy::archive {

void latency::add(double milliseconds) {
  constexpr double shortest = 0.001;
  constexpr double buckets_per_factor_e = 100;
  auto& own = buckets_[static_cast<int>(
      std::floor(std::log(std::max(milliseconds, shortest)) * buckets_per_factor_e))];
  ++own.count;
  own.longest = std::max(own.longest, milliseconds);
  ++count_;
}

void latency::merge(const latency& more) {
  for (const auto& [index, other] : more.buckets_) {
    auto& own = buckets_[index];
    own.count += other.count;
    own.longest = std::max(own.longest, other.longest);
  }
  count_ += more.count_;
}

double latency::percentile(double share) const {
  const auto rank = share * static_cast<double>(count_);
  std::uint64_t seen = 0;
  for (const auto& [index, own] : buckets_) {
    seen += own.count;
    if (static_cast<double>(seen) >= rank) return own.longest;
  }
  return 0;
}

}  // namespace eddy::archive
