#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/time.hpp"

namespace eddy::net::http2 {

/// Limits the frames that make work but carry no request, such as PING and SETTINGS. Clients send
/// more of them when busy, so useful frames earn allowance too.
class frame_allowance {
 public:
  static constexpr double burst = 1000;
  static constexpr double per_second = 100;

  void earn() { left_ = std::min(burst, left_ + 2); }

  /// Returns false if the peer has sent too many.
  bool spend(instant now) {
    const std::chrono::duration<double> passed = now - std::exchange(last_, now);
    left_ = std::min(burst, left_ + passed.count() * per_second) - 1;
    return left_ >= 0;
  }

 private:
  double left_ = burst;
  instant last_{};
};

}  // namespace eddy::net::http2
