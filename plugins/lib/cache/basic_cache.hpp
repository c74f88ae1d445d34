#pragma once

#include <functional>

#include "plugins/lib/cache/reserving_cache.hpp"

namespace eddy::caching {

enum class access : std::uint8_t { read, write };

/// The base class of the caches whose items this process holds, in memory or in a file.
///
/// Readers see a reserved key as if it were stored. The key is really stored only once its message
/// is acknowledged, so neither a failure nor a crash leaves it behind.
class basic_cache : public reserving_cache {
 public:
  using operations = std::function<result<void>()>;

  future<result<void>> apply(plugin::cache_action action, std::span<item> items,
                             const exchange& origin, scheduler& loop) const final;
  result<void> apply_now(plugin::cache_action action, item& one) const final;

 protected:
  /// Runs `work`, which calls the three functions below, on a thread where they may block. The
  /// writes share one sync. `work` must outlive the future.
  virtual future<result<void>> execute(scheduler& loop, access intent, bool heavy,
                                       const operations& work) const;

  // Each cache implements these three. They act on stored items and ignore reservations.
  virtual result<std::optional<std::string>> load(std::string_view key) const = 0;
  /// Returns false if the key exists and `replace` is false.
  virtual result<bool> store(std::string_view key, std::string_view content,
                             std::optional<duration> ttl, bool replace) const = 0;
  virtual result<void> erase(std::string_view key) const = 0;

 private:
  future<result<std::vector<bool>>> claim(std::span<const item> wanted,
                                          std::span<const status> statuses, bool waits,
                                          const exchange& origin, scheduler& loop) const final;
  future<result<void>> settle(const exchange& holder, bool delivered, scheduler& loop) const final;
};

}  // namespace eddy::caching
