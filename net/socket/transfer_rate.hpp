#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace eddy::net {

/// Judges whether a peer keeps up a minimum rate, from samples taken while eddy waits for it.
///
/// TCP moves data in bursts. So bytes earn the peer time, and each sample uses some of it up.
class transfer_rate {
 public:
  static constexpr std::chrono::milliseconds sample_period{500};

  /// `moved` is the total of bytes so far. Returns false if the peer has run out of time.
  bool keeps_up(std::uint64_t moved, std::size_t min_bytes_a_second) {
    // What moved before the first sample earns nothing, since it may only have filled buffers.
    const auto before = std::exchange(moved_, moved).value_or(moved);
    if (min_bytes_a_second == 0) return true;
    const seconds earned{static_cast<double>(moved - std::min(moved, before)) /
                         static_cast<double>(min_bytes_a_second)};
    credit_ = std::clamp<seconds>(credit_ + earned - sample_period, seconds{}, max_credit);
    return credit_ > seconds{};
  }

 private:
  using seconds = std::chrono::duration<double>;
  static constexpr seconds max_credit{10};

  seconds credit_{2};
  std::optional<std::uint64_t> moved_;
};

}  // namespace eddy::net
