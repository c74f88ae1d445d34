#include <mutex>

#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/basic_cache.hpp"
#include "plugins/lib/cache/item_cost.hpp"
#include "plugins/lib/cache/lru_table.hpp"

namespace eddy::resources {
namespace {

struct lru_cache final : caching::basic_cache, caching::eviction_policy {
  std::vector<std::pair<std::string, std::string>> init_values;
  bool optimistic = false;

  static void describe(plugin::spec<lru_cache>& spec) {
    using caching::eviction;
    spec.name("lru").summary(
        "Keeps a fixed number of items in memory, and evicts the least recently used. It ignores "
        "any `ttl`, and is reset by a reload.");
    spec.field("cap", &lru_cache::cap, "The most items.").min(1);
    spec.field("max_bytes", &lru_cache::max_bytes,
               "Items are evicted to stay within this size. Writing a single larger item fails.")
        .bytes()
        .min(1);
    spec.field("init_values", &lru_cache::init_values, "The items that it starts with.");
    spec.field("algorithm", &lru_cache::algorithm,
               "`arc` and `two_queues` keep items that are used often from being pushed out by "
               "many that are used once.")
        .options({{"standard", eviction::standard},
                  {"arc", eviction::arc},
                  {"two_queues", eviction::two_queues}});
    spec.field("two_queues_recent_ratio", &lru_cache::recent_ratio,
               "The share of `cap` that is kept for items used only once.")
        .min(0)
        .max(1);
    spec.field("two_queues_ghost_ratio", &lru_cache::ghost_ratio,
               "How many evicted keys it remembers, as a share of `cap`.")
        .min(0)
        .max(1);
    spec.field("optimistic", &lru_cache::optimistic, "Ignored: `add` is always atomic.");
  }

  result<void> open(const plugin::identity& /*self*/,
                    const plugin::pipeline_context& /*pipeline*/) const override {
    const std::lock_guard lock{state->mutex};
    state->items = std::make_unique<caching::lru_table>(*this);
    for (const auto& [key, content] : init_values) state->items->put(key, content);
    return {};
  }

  result<std::optional<std::string>> load(std::string_view key) const override {
    const std::lock_guard lock{state->mutex};
    const auto* content = state->items->find(key);
    return content != nullptr ? std::optional{*content} : std::nullopt;
  }

  result<bool> store(std::string_view key, std::string_view content,
                     std::optional<duration> /*ttl*/, bool replace) const override {
    const std::lock_guard lock{state->mutex};
    if (!replace && state->items->contains(key)) return false;
    if (caching::cost_of(key, content) > max_bytes) {
      return fail(fault::too_large, "the item is larger than the cache's max_bytes");
    }
    state->items->put(key, content);
    return true;
  }

  result<void> erase(std::string_view key) const override {
    const std::lock_guard lock{state->mutex};
    state->items->erase(key);
    return {};
  }

  struct guarded_items {
    std::mutex mutex;
    std::unique_ptr<caching::lru_table> items;
  };
  std::shared_ptr<guarded_items> state = std::make_shared<guarded_items>();
};

}  // namespace

void add_lru_cache(plugin::registry& registry) { registry.add<lru_cache>(); }

}  // namespace eddy::resources
