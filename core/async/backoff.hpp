#pragma once

#include <algorithm>
#include <random>

#include "core/base/time.hpp"

namespace eddy {

/// Exponential backoff. The delay doubles up to a ceiling, with jitter so that retries spread out.
class backoff {
 public:
  backoff(duration first, duration longest)
      : first_{std::min(first, longest)}, longest_{longest}, delay_{first_} {}

  /// Returns delays that are all exactly `delay`.
  static backoff fixed(duration delay) {
    backoff made{delay, delay};
    made.jitters_ = false;
    return made;
  }

  duration next() {
    if (!jitters_) return delay_;
    thread_local std::minstd_rand random{std::random_device{}()};
    const auto delay = delay_;
    delay_ = delay_ > longest_ / 2 ? longest_ : delay_ * 2;
    return delay -
           duration{std::uniform_int_distribution<duration::rep>{0, delay.count() / 4}(random)};
  }

  /// Like `next()`, but no shorter than `at_least`, such as a service's Retry-After.
  duration next(duration at_least) { return std::max(next(), at_least); }

  duration longest() const { return longest_; }

  void reset() { delay_ = first_; }

 private:
  duration first_;
  duration longest_;
  duration delay_;
  bool jitters_ = true;
};

}  // namespace eddy
