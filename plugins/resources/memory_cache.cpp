#include <deque>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include "core/base/usage_counter.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/basic_cache.hpp"
#include "plugins/lib/cache/item_cost.hpp"

namespace eddy::resources {
namespace {

/// Cache items, indexed by key and by expiry. The indexes are ordered maps, because callers could
/// choose keys that collide in a hash table.
struct expiring_items {
  struct entry {
    std::string content;
    std::multimap<instant, std::string_view>::iterator expiry;
    usage_counter::reservation memory;
  };
  using by_key = std::map<std::string, entry, std::less<>>;

  std::mutex mutex;
  by_key entries;
  std::multimap<instant, std::string_view> expiries;

  const entry* find(std::string_view key, instant now) const {
    const auto known = entries.find(key);
    return known != entries.end() && known->second.expiry->first > now ? &known->second : nullptr;
  }

  void put(std::string_view key, std::string_view content, instant expiry,
           usage_counter::reservation memory) {
    erase(key);
    const auto added = entries.try_emplace(std::string{key}).first;
    added->second = {std::string{content}, expiries.emplace(expiry, added->first),
                     std::move(memory)};
  }

  void erase(std::string_view key) {
    const auto known = entries.find(key);
    if (known == entries.end()) return;
    expiries.erase(known->second.expiry);
    entries.erase(known);
  }

  bool drop_one_expired(instant now) {
    if (expiries.empty() || expiries.begin()->first > now) return false;
    erase(expiries.begin()->second);
    return true;
  }
};

struct memory_cache final : caching::basic_cache {
  duration default_ttl = std::chrono::minutes{5};
  std::optional<duration> compaction_interval = std::chrono::minutes{1};
  std::vector<std::pair<std::string, std::string>> init_values;
  std::size_t shards = 1;
  std::size_t max_bytes = std::size_t{1} << 30U;

  static void describe(plugin::spec<memory_cache>& spec) {
    spec.name("memory").summary(
        "Keeps items in memory until they expire. It is reset by a reload.");
    spec.field("default_ttl", &memory_cache::default_ttl, "How long an item lasts.");
    spec.field("compaction_interval", &memory_cache::compaction_interval,
               "With `\"\"` or `0s`, nothing expires. With any other, each write clears out a few "
               "expired items.");
    spec.field("init_values", &memory_cache::init_values,
               "The items that it starts with. They last until they are replaced.");
    spec.field("shards", &memory_cache::shards, "How many locks the keys are spread over.")
        .max(1024);
    spec.field("max_bytes", &memory_cache::max_bytes, "A write that would go past this fails.")
        .bytes()
        .min(1);
  }

  result<void> open(const plugin::identity& self,
                    const plugin::pipeline_context& /*pipeline*/) const override {
    state->label = self.label;
    state->parts.resize(std::max<std::size_t>(shards, 1));
    for (const auto& [key, content] : init_values) {
      part_for(key).put(key, content, never, state->bytes.take(caching::cost_of(key, content)));
    }
    return {};
  }

  result<std::optional<std::string>> load(std::string_view key) const override {
    auto& part = part_for(key);
    const std::lock_guard lock{part.mutex};
    const auto* found = part.find(key, clock::now());
    return found != nullptr ? std::optional{found->content} : std::nullopt;
  }

  result<bool> store(std::string_view key, std::string_view content, std::optional<duration> ttl,
                     bool replace) const override {
    auto& part = part_for(key);
    const std::lock_guard lock{part.mutex};
    const auto now = clock::now();
    const auto* old = part.find(key, now);
    if (old != nullptr && !replace) return false;
    // Drop up to two expired items on each write, so that they never pile up.
    if (part.drop_one_expired(now)) part.drop_one_expired(now);
    const auto freed = old != nullptr ? caching::cost_of(key, old->content) : 0;
    usage_counter::reservation memory{state->bytes};
    while (!memory.grow(caching::cost_of(key, content), std::max(max_bytes, max_bytes + freed))) {
      if (part.drop_one_expired(now)) continue;
      return fail(fault::unavailable,
                  fmt::format("the cache `{}` has reached its max_bytes", state->label));
    }
    const bool expires = compaction_interval.value_or(duration{}) != duration{};
    const auto lifetime = std::max(ttl.value_or(default_ttl), duration{});
    part.put(key, content, expires ? later(now, lifetime) : never, std::move(memory));
    return true;
  }

  result<void> erase(std::string_view key) const override {
    auto& part = part_for(key);
    const std::lock_guard lock{part.mutex};
    part.erase(key);
    return {};
  }

  expiring_items& part_for(std::string_view key) const {
    return state->parts[std::hash<std::string_view>{}(key) % state->parts.size()];
  }

  struct all_items {
    std::string label;
    usage_counter bytes;
    std::deque<expiring_items> parts;
  };
  std::shared_ptr<all_items> state = std::make_shared<all_items>();
};

}  // namespace

void add_memory_cache(plugin::registry& registry) { registry.add<memory_cache>(); }

}  // namespace eddy::resources
