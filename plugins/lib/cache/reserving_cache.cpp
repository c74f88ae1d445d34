#include "plugins/lib/cache/reserving_cache.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/async/backoff.hpp"
#include "core/async/pause.hpp"
#include "core/message/exchange_state.hpp"
#include "core/telemetry/log.hpp"

namespace eddy::caching {
namespace {

using reservation_status = reservation_table::reservation_status;

future<result<std::vector<reservation_status>>> reserve_keys(reservation_table& reservations,
                                                             std::span<const item> wanted,
                                                             plugin::reserve_rules rules,
                                                             const exchange& origin,
                                                             scheduler& loop) {
  for (;;) {
    auto taken = co_await compute(loop, wanted.size() > max_keys_on_shard, [&] {
      return reservations.try_reserve(origin, wanted, rules.may_repeat);
    });
    if (taken) co_return std::move(*taken);
    if (!rules.waits) {
      reservations.stop_waiting(origin, taken.error());
      co_return std::vector(wanted.size(), reservation_status::duplicate);
    }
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

}  // namespace

/// Ends an exchange's reservations in one cache. The exchange's completion hook owns it, so they
/// end even if the hook never runs.
class reserving_cache::guard {
 public:
  guard(std::shared_ptr<const reserving_cache> cache, const exchange& holder)
      : cache_{std::move(cache)}, holder_{&holder}, id_{holder.id} {}
  guard(const guard&) = delete;
  guard& operator=(const guard&) = delete;
  ~guard() {
    if (!settled_) cache_->abandon(holder_, id_);
    cache_->reservations_->remove_holder(holder_);
  }

  future<void> settle(bool delivered, scheduler& loop) {
    settled_ = true;
    auto settling = cache_->settle(*holder_, delivered, loop);
    const auto stored = co_await settling;
    if (stored || !delivered) co_return;
    log::write(log::level::error, "cannot remember a delivered message's key, so a repeat may pass",
               {{"error", stored.error().summary}, {"request_id", id_.text()}});
  }

 private:
  std::shared_ptr<const reserving_cache> cache_;
  const exchange* holder_;
  request_id id_;
  bool settled_ = false;
};

void reserving_cache::share_reservations(const std::string& storage) const {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<reservation_table>> in_use;
  const std::lock_guard lock{mutex};
  std::erase_if(in_use, [](const auto& one) { return one.second.expired(); });
  if (auto earlier = in_use[storage].lock()) reservations_ = std::move(earlier);
  in_use[storage] = reservations_;
}

/// Arranges for the exchange's reserved keys to be stored once it is delivered. Returns false if
/// there is no outcome to wait for.
bool reserving_cache::defer_to_outcome(const exchange& origin) const {
  if (origin.from == sender::mirror) return false;
  if (!reservations_->add_holder(origin)) return true;
  return origin.state().completion.add(
      [held = std::make_shared<guard>(shared_from_this(), origin)](
          bool delivered, scheduler& loop) { return held->settle(delivered, loop); });
}

future<result<std::vector<bool>>> reserving_cache::add_at_once(std::span<const item> wanted,
                                                               const exchange& origin,
                                                               scheduler& loop) const {
  std::vector<item> items{wanted.begin(), wanted.end()};
  auto adding = apply(plugin::cache_action::add, items, origin, loop);
  auto added = co_await adding;
  if (!added) co_return fail(std::move(added.error()));
  std::vector<bool> first(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) first[i] = !items[i].found;
  co_return first;
}

future<result<std::vector<bool>>> reserving_cache::reserve(std::span<const item> wanted,
                                                           plugin::reserve_rules rules,
                                                           const exchange& origin,
                                                           scheduler& loop) const {
  if (wanted.empty()) co_return std::vector<bool>{};
  if (!defer_to_outcome(origin)) co_return co_await add_at_once(wanted, origin, loop);

  auto statuses = co_await reserve_keys(*reservations_, wanted, rules, origin, loop);
  if (!statuses) co_return fail(std::move(statuses.error()));
  if (std::ranges::count(*statuses, status::duplicate) != 0) origin.has_duplicates = true;

  auto claiming = claim(wanted, *statuses, rules.waits, origin, loop);
  auto first = co_await claiming;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if ((*statuses)[i] != status::reserved) continue;
    reservations_->resolve(origin, wanted[i].key, first && (*first)[i]);
  }
  co_return first;
}

}  // namespace eddy::caching
