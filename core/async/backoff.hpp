#pragma once

#include <algorithm>
#include <random>

#include "core/base/time.hpp"

namespace eddy {

/// Exponential backoff. The delay doubles up to a ceiling, with jitter so that retries spread out.
class backoff {
 public:
  backoff(duration first, duration longest)
      : first_{std::min(first, longest)}, longest_{longest}, gap_{first_} {}

  duration next() {
    thread_local std::minstd_rand random{std::random_device{}()};
    const auto gap = gap_;
    gap_ = gap_ > longest_ / 2 ? longest_ : gap_ * 2;
    return gap - duration{std::uniform_int_distribution<duration::rep>{0, gap.count() / 4}(random)};
  }

  /// Like `next()`, but no shorter than `at_least`, such as a service's Retry-After.
  duration next(duration at_least) { return std::max(next(), at_least); }

  void reset() { gap_ = first_; }

 private:
  duration first_;
  duration longest_;
  duration gap_;
};

}  // namespace eddy
