#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// A key-value store that components refer to by its label.
///
/// A cache is never copied: all threads call the prototype. An item that is stored without a `ttl`
/// gets the cache's default.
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

  /// Whether a call may wait for the disk, and so must not be made on a shard.
  virtual bool blocks() const { return false; }

  /// Returns nothing if the key is absent.
  virtual result<std::optional<std::string>> get(std::string_view key) const = 0;
  virtual result<void> set(std::string_view key, std::string_view content,
                           std::optional<duration> ttl) const = 0;
  /// As `set`, but changes nothing and returns false if the key exists.
  virtual result<bool> add(std::string_view key, std::string_view content,
                           std::optional<duration> ttl) const = 0;
  virtual result<void> remove(std::string_view key) const = 0;
};

/// A config field that names a cache. Null if it names none.
using cache_ref = std::shared_ptr<const cache>;

}  // namespace eddy::plugin
