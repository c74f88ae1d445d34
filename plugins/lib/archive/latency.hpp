#pragma once

#include <cstdint>
#include <map>

namespace eddy::archive {

/// A histogram of durations in milliseconds, accurate to 1%.
class latency {
 public:
  void add(double milliseconds);
  void merge(const latency& more);

  std::uint64_t count() const { return count_; }
  /// `share` is from 0 to 1. Returns zero if nothing was added.
  double percentile(double share) const;

 private:
  struct bucket {
    std::uint64_t count = 0;
    double longest = 0;
  };

  std::map<int, bucket> buckets_;
  std::uint64_t count_ = 0;
};

}  // namespace eddy::archive
