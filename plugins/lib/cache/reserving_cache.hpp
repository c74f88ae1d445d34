#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/plugin/cache.hpp"
#include "plugins/lib/cache/reservation_table.hpp"

namespace eddy::caching {

/// More keys than this are too much work for a shard.
inline constexpr std::size_t max_keys_on_shard = 256;

/// The base class of every cache. It decides between the exchanges of this process that want the
/// same key, and leaves the stored items to the cache.
class reserving_cache : public plugin::cache, public std::enable_shared_from_this<reserving_cache> {
 public:
  future<result<std::vector<bool>>> reserve(std::span<const item> wanted,
                                            plugin::reserve_rules rules, const exchange& origin,
                                            scheduler& loop) const final;

 protected:
  using status = reservation_table::reservation_status;

  /// Returns, for each item, whether it is neither stored nor a `duplicate`. `waits` is for
  /// keys that another process has reserved.
  virtual future<result<std::vector<bool>>> claim(std::span<const item> wanted,
                                                  std::span<const status> statuses, bool waits,
                                                  const exchange& origin,
                                                  scheduler& loop) const = 0;
  /// Stores the items that `holder` has reserved if it was delivered, and frees them if not.
  virtual future<result<void>> settle(const exchange& holder, bool delivered,
                                      scheduler& loop) const = 0;
  /// Called on any thread, in place of `settle`, for an exchange that ends without an outcome.
  /// `holder` is being destroyed.
  virtual void abandon(const exchange* /*holder*/, request_id /*id*/) const {}

  const std::shared_ptr<reservation_table>& reservations() const { return reservations_; }

  /// Shares the reservations with each running cache that gives the same `storage`, such as the one
  /// that a reload replaces. Call it from `open`.
  void share_reservations(const std::string& storage) const;

 private:
  class guard;

  bool defer_to_outcome(const exchange& origin) const;
  future<result<std::vector<bool>>> add_at_once(std::span<const item> wanted,
                                                const exchange& origin, scheduler& loop) const;

  mutable std::shared_ptr<reservation_table> reservations_ = std::make_shared<reservation_table>();
};

}  // namespace eddy::caching
