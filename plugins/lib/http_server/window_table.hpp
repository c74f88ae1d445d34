#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <random>
#include <string_view>
#include <unordered_map>

#include "core/base/lazy.hpp"
#include "core/base/time.hpp"
#include "core/plugin/rate_limit.hpp"

namespace eddy::guards {

/// Counts requests by key, in fixed windows that start with a key's first request. It stores a hash
/// of each key, so its memory is bounded. Safe from any thread.
class window_table {
 public:
  using standing = plugin::rate_limit::standing;

  /// The default `capacity` holds a million keys with room to spare, in 53 MB.
  window_table(std::uint64_t count, duration interval, std::size_t capacity = 1'250'000)
      : count_{count}, interval_{interval}, stripe_capacity_{capacity / stripe_count} {}

  standing take(std::string_view key, instant now);

  std::size_t size();

 private:
  static constexpr std::size_t stripe_count = 32;

  struct window {
    instant end;
    std::uint64_t taken = 0;
  };
  struct stripe {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, window> windows;
    std::size_t next_sweep = 0;
  };

  using stripe_array = std::array<stripe, stripe_count>;

  stripe_array& stripes() {
    return stripes_.get([] { return stripe_array{}; });
  }
  void sweep(stripe& part, instant now) const;

  std::uint64_t count_;
  duration interval_;
  std::size_t stripe_capacity_;
  /// Keeps callers from choosing keys that collide.
  std::uint64_t seed_ = (std::uint64_t{std::random_device{}()} << 32U) | std::random_device{}();
  /// Each route may have a table, and an idle one needs no stripes.
  lazy<stripe_array> stripes_;
};

}  // namespace eddy::guards
