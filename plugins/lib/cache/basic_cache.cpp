#include "plugins/lib/cache/basic_cache.hpp"

namespace eddy::caching {

result<std::optional<std::string>> basic_cache::get(std::string_view key) const {
  // Check the reservation first: it ends only after its item is stored, so no key is missed.
  if (auto reserved = reservations_->content(key)) return reserved;
  return load(key);
}

result<void> basic_cache::set(std::string_view key, std::string_view content,
                              std::optional<duration> ttl) const {
  if (auto stored = store(key, content, ttl, true); !stored) return fail(stored.error());
  reservations_->update(key, content, ttl);
  return {};
}

result<bool> basic_cache::add(std::string_view key, std::string_view content,
                              std::optional<duration> ttl) const {
  if (reservations_->content(key)) return false;
  return store(key, content, ttl, false);
}

result<void> basic_cache::remove(std::string_view key) const {
  reservations_->cancel(key);
  return erase(key);
}

future<result<void>> basic_cache::execute(scheduler& loop, access /*intent*/, bool heavy,
                                          const operations& work) const {
  co_return co_await compute(loop, heavy, [&] { return work(); });
}

}  // namespace eddy::caching
