#include "plugins/lib/cache/reservations.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/async/backoff.hpp"
#include "core/message/exchange_state.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::caching {
namespace {

using reservation_status = reservation_table::reservation_status;

constexpr std::size_t max_keys_on_shard = 256;

/// Releases an exchange's reservations in one cache. The exchange's completion hook owns it, so
/// they are released even if the hook never runs.
struct reservation_guard {
  reservation_guard(plugin::cache_ref in, const exchange& holder)
      : cache{std::move(in)}, who{&holder} {}
  reservation_guard(const reservation_guard&) = delete;
  reservation_guard& operator=(const reservation_guard&) = delete;
  ~reservation_guard() { table->remove_holder(who); }

  plugin::cache_ref cache;
  reservation_table* table = &as_basic_cache(cache).reservations();
  const exchange* who;
};

future<void> store_reserved(const reservation_guard& held, bool delivered, scheduler& loop) {
  if (!delivered) co_return;
  const auto& cache = as_basic_cache(held.cache);
  const auto items = held.table->held_by(held.who);
  if (items.empty()) co_return;
  const basic_cache::operations store_all = [&]() -> result<void> {
    for (const auto& one : items) {
      const auto stored = cache.store(one.key, one.content, one.ttl, false);
      if (!stored) return fail(stored.error());
    }
    return {};
  };
  auto stored =
      co_await cache.execute(loop, access::write, items.size() > max_keys_on_shard, store_all);
  if (stored) co_return;
  log::write(log::level::error, "cannot remember a delivered message's key, so a repeat will pass",
             {{"error", stored.error().summary}, {"request_id", held.who->id.text()}});
}

/// Arranges for the exchange's reserved keys to be stored once it is delivered. Returns false if
/// there is no outcome to wait for.
bool defer_to_outcome(const plugin::cache_ref& cache, const exchange& origin) {
  if (origin.from == sender::mirror) return false;
  if (!as_basic_cache(cache).reservations().add_holder(origin)) return true;
  return origin.state().completion.add(
      [held = std::make_shared<reservation_guard>(cache, origin)](bool delivered, scheduler& loop) {
        return store_reserved(*held, delivered, loop);
      });
}

future<result<std::vector<reservation_status>>> reserve_keys(reservation_table& reservations,
                                                             std::span<const item> wanted,
                                                             bool again, const exchange& origin,
                                                             scheduler& loop) {
  for (;;) {
    auto taken = co_await compute(loop, wanted.size() > max_keys_on_shard,
                                  [&] { return reservations.try_reserve(origin, wanted, again); });
    if (taken) co_return std::move(*taken);
    // Poll, because a reservation may end on any thread, and this exchange may be abandoned.
    backoff gaps{std::chrono::milliseconds{1}, std::chrono::milliseconds{25}};
    result<void> paused;
    while (paused && reservations.still_waits(origin, taken.error())) {
      paused = co_await pause(loop, gaps.next(), origin);
    }
    reservations.stop_waiting(origin, taken.error());
    if (!paused) co_return fail(std::move(paused.error()));
  }
}

/// Returns a component that may send the same message through `node` again, or null.
const plugin::graph_node* repeater_of(const plugin::graph_node& node) {
  for (const auto* outer = node.enclosing; outer != nullptr; outer = outer->enclosing) {
    if (outer->as<plugin::processor>()->traits().repeats) return outer;
  }
  for (const auto* earlier : node.upstream()) {
    const auto* output = earlier->as<plugin::output>();
    if (output != nullptr && output->traits().resends) return earlier;
  }
  return nullptr;
}

}  // namespace

result<std::optional<std::string>> key_of(const bloblang::interpolation& pattern,
                                          const batch& messages, std::size_t index) {
  std::string key;
  bool is_key = pattern.constant().has_value();
  for (const auto& part : pattern.parts()) {
    const auto text = part.evaluate(messages, index);
    if (!text) return fail(text.error());
    is_key |= !part.literal() && !text->empty() && *text != "null";
    key += *text;
  }
  if (!is_key) return std::nullopt;
  return key;
}

void key_reserver::resolve(const plugin::graph_node& here) const {
  *sees_repeats_ |= repeater_of(here) != nullptr;
}

void key_reserver::lint(const plugin::graph_node& here, plugin::lint_context& found) const {
  const auto* repeater = repeater_of(here);
  if (repeater == nullptr) return;
  found.warning(here, fmt::format("inside `{}`, a second attempt must pass, so duplicates within "
                                  "one request may pass too; move this before it",
                                  repeater->id->type));
}

future<result<std::vector<bool>>> key_reserver::reserve(const plugin::cache_ref& cache,
                                                        std::span<const item> wanted,
                                                        const exchange& origin,
                                                        const plugin::host& here) const {
  std::vector<bool> first(wanted.size());
  if (wanted.empty()) co_return first;
  const auto& items = as_basic_cache(cache);
  const bool defers = defer_to_outcome(cache, origin);
  std::vector<reservation_status> statuses;
  if (defers) {
    const bool again = *sees_repeats_ || origin.reprocessed;
    auto taken = co_await reserve_keys(items.reservations(), wanted, again, origin, here.loop);
    if (!taken) co_return fail(std::move(taken.error()));
    statuses = std::move(*taken);
    if (std::ranges::count(statuses, reservation_status::duplicate) != 0) {
      origin.has_duplicates = true;
    }
  }

  const auto is_first = [&](std::size_t i) -> result<bool> {
    if (!defers) return items.add(wanted[i].key, wanted[i].content, wanted[i].ttl);
    if (statuses[i] == reservation_status::duplicate) return false;
    return items.load(wanted[i].key).map([](const auto& stored) { return !stored; });
  };
  const basic_cache::operations look_up = [&]() -> result<void> {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const auto verdict = is_first(i);
      if (!verdict) return fail(verdict.error());
      first[i] = *verdict;
    }
    return {};
  };
  const auto intent = defers ? access::read : access::write;
  auto looked =
      co_await items.execute(here.loop, intent, wanted.size() > max_keys_on_shard, look_up);
  for (std::size_t i = 0; i < statuses.size(); ++i) {
    if (statuses[i] != reservation_status::reserved) continue;
    items.reservations().resolve(origin, wanted[i].key, looked && first[i]);
  }
  if (!looked) co_return fail(std::move(looked.error()));
  co_return first;
}

}  // namespace eddy::caching
