#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "bloblang/blocking_mode.hpp"
#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/plugin/cache.hpp"

namespace eddy::bloblang {
namespace {

bool any_cache_blocks(const pipeline_policy& policy) {
  return std::ranges::any_of(policy.caches, [](const auto& known) {
    const auto cache = known.second.lock();
    return cache && cache->blocks();
  });
}

/// Applies `action` to the item that the arguments name. If the cache would block a shard, the run
/// moves to a worker first.
template <plugin::cache_action action>
outcome use_cache(call& c) {
  using enum plugin::cache_action;
  constexpr bool writes = action != get;
  const auto& policy = c.run().current_metadata().policy();
  const auto known = policy.caches.find(c.text(0));
  const auto cache = known != policy.caches.end() ? known->second.lock() : nullptr;
  if (!cache) return c.fail("there is no such cache in cache_resources", c[0]);
  // A run that moves to a worker starts again, so it has to move before its first write.
  if (thread_blocking_mode != blocking_mode::allowed &&
      (writes ? any_cache_blocks(policy) : cache->blocks())) {
    c.run().require_worker();
    if (thread_blocking_mode == blocking_mode::offload) throw would_block{};
    // This throws, because a Bloblang `catch` would mistake an ordinary failure for a missing key.
    if (cache->blocks()) {
      throw std::runtime_error{fmt::format(
          "the cache `{}` is on disk or on a server and cannot be used in this field, or after "
          "counter() or count(); use it in a mapping before this",
          known->first)};
    }
  }
  if (writes) c.run().commit();
  constexpr std::size_t steps_in_memory = 20;
  constexpr std::size_t steps_on_disk = 1000;
  c.run().spend(cache->blocks() ? steps_on_disk : steps_in_memory);

  plugin::cache_item item{.key = std::string{c.text(1)}};
  if (action == set || action == add) item.content = c.text(2);
  if (const auto done = cache->apply_now(action, item); !done) return done.error();
  if (action == add && item.found) return mapping_error("key already exists");
  if (writes) return nullptr;
  if (!item.found) return mapping_error("key does not exist");
  return value::bytes(item.content);
}

builtin& cache_function(library& to, std::string_view name, std::string_view summary) {
  return to.function(name, summary).takes("resource", type::text).takes("key", type::text);
}

}  // namespace

void add_caches(library& to) {
  to.topic("Caches");
  cache_function(to, "cache_get", "An item of a cache, as bytes. Fails if there is none.")
      .runs(use_cache<plugin::cache_action::get>);
  cache_function(to, "cache_set", "Stores an item, and gives null.")
      .takes("value", type::text)
      .runs(use_cache<plugin::cache_action::set>);
  cache_function(to, "cache_add",
                 "As `cache_set`, but fails if the key is there. The item stays even if the "
                 "message is never delivered, so drop duplicates with `dedupe`.")
      .takes("value", type::text)
      .runs(use_cache<plugin::cache_action::add>);
  cache_function(to, "cache_delete", "Removes an item if it is there, and gives null.")
      .runs(use_cache<plugin::cache_action::remove>);
}

}  // namespace eddy::bloblang
