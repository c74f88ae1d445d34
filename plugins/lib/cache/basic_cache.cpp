#include "plugins/lib/cache/basic_cache.hpp"

#include "core/message/payload.hpp"

namespace eddy::caching {
namespace {

bool is_heavy(std::span<const item> items) {
  std::size_t bytes = 0;
  for (const auto& one : items) bytes += one.key.size() + one.content.size();
  return items.size() > max_keys_on_shard || bytes > small_body_bytes;
}

}  // namespace

result<void> basic_cache::apply_now(plugin::cache_action action, item& one) const {
  auto& reserved = *reservations();
  switch (action) {
    case plugin::cache_action::get: {
      // Check the reservation first: it ends only after its item is stored, so no key is missed.
      result<std::optional<std::string>> content = reserved.content(one.key);
      if (!*content) content = load(one.key);
      return content.map([&](std::optional<std::string>& found) {
        one.found = found.has_value();
        if (found) one.content = std::move(*found);
      });
    }
    case plugin::cache_action::set:
      return store(one.key, one.content, one.ttl, true).map([&](bool /*stored*/) {
        reserved.update(one.key, one.content, one.ttl);
      });
    case plugin::cache_action::add:
      one.found = reserved.content(one.key).has_value();
      if (one.found) return {};
      return store(one.key, one.content, one.ttl, false).map([&](bool added) {
        one.found = !added;
      });
    case plugin::cache_action::remove:
      break;
  }
  reserved.cancel(one.key);
  return erase(one.key);
}

future<result<void>> basic_cache::apply(plugin::cache_action action, std::span<item> items,
                                        const exchange& /*origin*/, scheduler& loop) const {
  const auto apply_all = [&] {
    result<void> done;
    for (std::size_t i = 0; i < items.size() && done; ++i) done = apply_now(action, items[i]);
    return done;
  };
  const operations work = std::cref(apply_all);
  const auto intent = action == plugin::cache_action::get ? access::read : access::write;
  auto applying = execute(loop, intent, is_heavy(items), work);
  co_return co_await applying;
}

future<result<std::vector<bool>>> basic_cache::claim(std::span<const item> wanted,
                                                     std::span<const status> statuses,
                                                     bool /*waits*/, const exchange& /*origin*/,
                                                     scheduler& loop) const {
  std::vector<bool> first(wanted.size());
  const auto look_up = [&]() -> result<void> {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (statuses[i] == status::duplicate) continue;
      const auto stored = load(wanted[i].key);
      if (!stored) return fail(stored.error());
      first[i] = !*stored;
    }
    return {};
  };
  const operations work = std::cref(look_up);
  auto looked = co_await execute(loop, access::read, wanted.size() > max_keys_on_shard, work);
  if (!looked) co_return fail(std::move(looked.error()));
  co_return first;
}

future<result<void>> basic_cache::settle(const exchange& holder, bool delivered,
                                         scheduler& loop) const {
  if (!delivered) co_return result<void>{};
  const auto items = reservations()->held_by(&holder);
  if (items.empty()) co_return result<void>{};
  const operations store_all = [&]() -> result<void> {
    for (const auto& one : items) {
      const auto stored = store(one.key, one.content, one.ttl, false);
      if (!stored) return fail(stored.error());
    }
    return {};
  };
  co_return co_await execute(loop, access::write, items.size() > max_keys_on_shard, store_all);
}

future<result<void>> basic_cache::execute(scheduler& loop, access /*intent*/, bool heavy,
                                          const operations& work) const {
  if (!heavy) return ready_future<result<void>>(work());
  return [](scheduler& home, const operations& slow) -> future<result<void>> {
    co_return co_await compute(home, true, [&] { return slow(); });
  }(loop, work);
}

}  // namespace eddy::caching
