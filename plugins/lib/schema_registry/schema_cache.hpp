#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/async/semaphore.hpp"
#include "plugins/lib/health/service_health.hpp"
#include "plugins/lib/schema_registry/client.hpp"

namespace eddy::schema_registry {

using lookup = result<std::shared_ptr<const serde>>;

/// The compiled schemas of one processor, by their paths in the registry. All shards share it.
///
/// A failure is remembered for a short while too. A schema stays in use while the registry fails.
class schema_cache : public std::enable_shared_from_this<schema_cache> {
 public:
  /// A schema that is older than `refresh_period` is fetched again in the background. Throws as
  /// `client` does.
  schema_cache(const settings& chosen, std::optional<duration> refresh_period,
               const plugin::host& here);

  /// Waits only if the schema is not cached. Concurrent misses share one fetch.
  future<lookup> find(const std::string& path, const exchange& call, const plugin::host& here);

 private:
  struct entry {
    /// Held during a fetch.
    semaphore turn{1, 1U << 20U};
    /// Empty until the first fetch ends.
    std::optional<lookup> known;
    instant expires;
    std::uint64_t last_used = 0;
    std::size_t bytes = 0;

    bool has_schema() const { return known && *known; }
    bool is_fresh() const { return known && (expires == never || clock::now() < expires); }
  };

  future<lookup> await_fetch(std::shared_ptr<entry> wanted, std::string path,
                             const plugin::host& here);
  detached refresh(std::shared_ptr<entry> stale, semaphore::permit turn, std::string path,
                   usage_counter::reservation keeps_pipeline, plugin::host here);
  future<lookup> fetch_into(entry& wanted, const std::string& path, const plugin::host& here);
  future<result<registered_schema>> fetch_in_turn(const std::string& path,
                                                  const plugin::host& here);
  std::optional<error> recent_outage() const;
  /// Requires the lock.
  void evict();

  client client_;
  avro::unions style_;
  std::optional<duration> refresh_period_;
  service_health health_{{"the schema registry", "schema_registry"}};
  /// Limits the fetches of different schemas.
  semaphore fetches_{4, 256};

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<entry>> entries_;
  std::uint64_t uses_ = 0;
  std::size_t bytes_ = 0;
  /// Set if the registry did not respond to the last fetch.
  std::optional<error> outage_;
  instant outage_seen_;
};

}  // namespace eddy::schema_registry
