#pragma once

#include <functional>
#include <memory>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/plugin/cache.hpp"
#include "plugins/lib/cache/reservation_table.hpp"

namespace eddy::caching {

enum class access : std::uint8_t { read, write };

/// The base class of every cache. It adds reservations to a cache's stored items.
///
/// Readers see a reserved key as if it were stored. The key is really stored only once its message
/// is acknowledged, so neither a failure nor a crash leaves it behind.
class basic_cache : public plugin::cache {
 public:
  using operations = std::function<result<void>()>;

  result<std::optional<std::string>> get(std::string_view key) const final;
  result<void> set(std::string_view key, std::string_view content,
                   std::optional<duration> ttl) const final;
  result<bool> add(std::string_view key, std::string_view content,
                   std::optional<duration> ttl) const final;
  result<void> remove(std::string_view key) const final;

  /// Runs `work`, which calls this cache, on a thread where those calls may block. Code on a shard
  /// must use the cache this way. The writes share one sync. `work` must outlive the future.
  virtual future<result<void>> execute(scheduler& loop, access intent, bool heavy,
                                       const operations& work) const;

  // Each cache implements these three. They act on stored items and ignore reservations.
  virtual result<std::optional<std::string>> load(std::string_view key) const = 0;
  /// Returns false if the key exists and `replace` is false.
  virtual result<bool> store(std::string_view key, std::string_view content,
                             std::optional<duration> ttl, bool replace) const = 0;
  virtual result<void> erase(std::string_view key) const = 0;

  reservation_table& reservations() const { return *reservations_; }

 private:
  std::shared_ptr<reservation_table> reservations_ = std::make_shared<reservation_table>();
};

inline const basic_cache& as_basic_cache(const plugin::cache_ref& cache) {
  return dynamic_cast<const basic_cache&>(*cache);
}

}  // namespace eddy::caching
