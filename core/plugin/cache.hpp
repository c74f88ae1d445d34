#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/message/exchange.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

enum class cache_action : std::uint8_t {
  get,
  set,
  add,  ///< As `set`, but changes nothing if the key exists.
  remove,
};

struct cache_item {
  std::string key;
  /// What to store, or what `get` found.
  std::string content;
  /// Without one, the item gets the cache's default.
  std::optional<duration> ttl;
  /// Set by `get` and `add`: whether the cache had the key.
  bool found = false;
};

struct reserve_rules {
  /// Whether a key that the same exchange reserved earlier is no duplicate.
  bool may_repeat = false;
  /// Whether to wait for the outcome of another exchange that has reserved one of the keys. If not,
  /// no item counts as the first.
  bool waits = true;
};

/// A key-value store that components refer to by its label.
///
/// A cache is never copied: all threads call the prototype. Arguments must outlive the future.
class cache {
 public:
  using kind = cache;
  static constexpr std::string_view kind_name = "cache";
  static constexpr std::string_view resources_key = "cache_resources";

  virtual ~cache() = default;

  /// Called once, off the shards, before the pipeline starts.
  virtual result<void> open(const identity& /*self*/, const pipeline_context& /*pipeline*/) const {
    return {};
  }

  /// Applies `action` to each item in turn. After a failure, some of them may have been applied.
  virtual future<result<void>> apply(cache_action action, std::span<cache_item> items,
                                     const exchange& origin, scheduler& loop) const = 0;

  /// Reserves keys for `origin`, and returns for each item whether it is the first with its key.
  /// A key is stored only once `origin` is delivered, so the retry of a failed message is not taken
  /// for a duplicate.
  virtual future<result<std::vector<bool>>> reserve(std::span<const cache_item> wanted,
                                                    reserve_rules rules, const exchange& origin,
                                                    scheduler& loop) const = 0;

  /// As `apply`, for a Bloblang function, which cannot suspend.
  virtual result<void> apply_now(cache_action action, cache_item& item) const = 0;
  /// Whether `apply_now` may wait for a disk or a server, and so must not be called on a shard.
  virtual bool blocks() const { return false; }

  /// Whether a server holds the items, so that calls can fail for as long as that is down.
  virtual bool is_remote() const { return false; }
  virtual bool is_down() const { return false; }
};

/// A config field that names a cache. Null if it names none.
using cache_ref = std::shared_ptr<const cache>;

}  // namespace eddy::plugin
