#include "plugins/lib/redis/leases.hpp"

#include <algorithm>
#include <utility>

namespace eddy::redis {
namespace {

/// No UTF-8 text starts with this.
constexpr std::string_view lease_mark =
    "\xff"
    "eddy-lease:";
constexpr std::size_t holder_length = 32;

constexpr std::chrono::milliseconds tick_interval{50};
constexpr std::chrono::minutes max_ending_delay{1};

// Scripts are sent whole. That costs a few hundred bytes, and keeps the order of commands when a
// restart or a failover has emptied Redis's script cache. A key of another type counts as stored.

/// ARGV: the mark, the holder, the lifetime, whether to defer, and a content for each key to take.
constexpr std::string_view take_script = R"(local mark, own = ARGV[1], ARGV[1] .. ARGV[2]
local first, free = {}, {}
for i, key in ipairs(KEYS) do
 local held = redis.pcall('GET', key)
 local leased = type(held) == 'string' and held:sub(1, #mark) == mark
 free[i] = not held or leased and held:sub(1, #own) == own
 if leased and not free[i] and ARGV[4] == '1' and ARGV[4 + i] then return false end
 first[i] = (leased or not held) and 1 or 0
end
for i = 1, #ARGV - 4 do
 if free[i] then redis.call('SET', KEYS[i], own .. ARGV[4 + i], 'PX', ARGV[3]) end
end
return first)";

/// ARGV: the mark, and a content and a TTL for each key. It also replaces another holder's lease,
/// since the key has been delivered.
constexpr std::string_view store_script = R"(for i, key in ipairs(KEYS) do
 local held = redis.pcall('GET', key)
 if not held or type(held) == 'string' and held:sub(1, #ARGV[1]) == ARGV[1] then
  redis.call('SET', key, ARGV[2 * i])
  if ARGV[2 * i + 1] ~= '0' then redis.call('PEXPIRE', key, ARGV[2 * i + 1]) end
 end
end)";

/// ARGV: the leases' new lifetime, and the mark and holder for each key. A lifetime of 0 ends them.
/// Otherwise a lease that has expired, as during an outage, is taken again.
constexpr std::string_view expire_script = R"(for i, key in ipairs(KEYS) do
 local held, own = redis.pcall('GET', key), ARGV[i + 1]
 if type(held) == 'string' and held:sub(1, #own) == own then redis.call('PEXPIRE', key, ARGV[1]) end
 if not held and ARGV[1] ~= '0' then redis.call('SET', key, own, 'PX', ARGV[1]) end
end)";

}  // namespace

leases::leases(std::shared_ptr<const client> server,
               std::shared_ptr<caching::reservation_table> table, std::string prefix,
               duration lifetime)
    : server_{std::move(server)},
      table_{std::move(table)},
      prefix_{std::move(prefix)},
      lifetime_{lifetime} {}

bool leases::looks_like_lease(std::string_view content) { return content.starts_with(lease_mark); }

std::string_view leases::content_of(std::string_view stored) {
  if (!looks_like_lease(stored)) return stored;
  return stored.substr(std::min(stored.size(), lease_mark.size() + holder_length));
}

command leases::take(std::span<const caching::item* const> wanted, std::size_t count,
                     request_id holder, bool defers) const {
  command request{"EVAL", take_script, std::to_string(wanted.size())};
  for (const auto* one : wanted) request.add(prefix_, one->key);
  request.add(lease_mark).add(holder.text()).add(lifetime_).add(defers ? "1" : "0");
  for (const auto* one : wanted.first(count)) request.add(one->content);
  return request;
}

command leases::end_command(std::span<const caching::item> items, request_id holder,
                            bool delivered) const {
  command request{"EVAL", delivered ? store_script : expire_script, std::to_string(items.size())};
  for (const auto& one : items) request.add(prefix_, one.key);
  if (delivered) {
    request.add(lease_mark);
    for (const auto& one : items) request.add(one.content).add(one.ttl.value_or(duration{}));
  } else {
    request.add(duration{});
    const auto id = holder.text();
    for (std::size_t i = 0; i < items.size(); ++i) request.add(lease_mark, id);
  }
  return request;
}

future<result<void>> leases::end(std::span<const caching::item> items, request_id holder,
                                 bool delivered, scheduler& loop) {
  auto request = end_command(items, holder, delivered);
  auto sending = server_->send(request, loop);
  auto ended = co_await sending;
  if (ended) co_return result<void>{};
  queue({std::move(request), from_now(max_ending_delay)});
  keep_alive(loop);
  co_return fail(std::move(ended.error()));
}

void leases::end_later(std::span<const caching::item> items, request_id holder) {
  queue({end_command(items, holder, false), from_now(max_ending_delay)});
}

void leases::queue(ending late) {
  const std::lock_guard lock{mutex_};
  endings_.push_back(std::move(late));
}

void leases::keep_alive(scheduler& loop) {
  const std::lock_guard lock{mutex_};
  if (std::exchange(ticking_, true)) return;
  next_renewal_ = from_now(lifetime_ / 3);
  schedule(loop);
}

void leases::schedule(scheduler& loop) {
  loop.after(tick_interval, [self = shared_from_this(), &loop] { self->tick(loop); });
}

void leases::tick(scheduler& loop) {
  std::vector<ending> due;
  bool renews = false;
  {
    const std::lock_guard lock{mutex_};
    ticking_ = !endings_.empty() || table_->has_holders();
    if (!ticking_) return;
    schedule(loop);
    due.swap(endings_);
    renews = clock::now() >= next_renewal_;
    if (renews) next_renewal_ = from_now(lifetime_ / 3);
  }
  for (auto& late : due) retry(shared_from_this(), std::move(late), loop);
  if (renews) renew(loop);
}

detached leases::retry(std::shared_ptr<leases> self, ending late, scheduler& loop) {
  auto sending = self->server_->send(late.request, loop);
  const auto ended = co_await sending;
  if (ended || ended.error().permanent() || clock::now() >= late.give_up_at) co_return;
  self->queue(std::move(late));
  self->keep_alive(loop);
}

void leases::renew(scheduler& loop) const {
  // Redis serves nobody else during a script, so each is kept short.
  constexpr std::size_t keys_per_script = 1000;
  const auto held = table_->all_held();
  for (std::size_t at = 0; at < held.size(); at += keys_per_script) {
    const auto some = std::span{held}.subspan(at, std::min(keys_per_script, held.size() - at));
    command request{"EVAL", expire_script, std::to_string(some.size())};
    for (const auto& [key, holder] : some) request.add(prefix_, key);
    request.add(lifetime_);
    for (const auto& [key, holder] : some) request.add(lease_mark, holder.text());
    // If this fails, there is time for another renewal before the leases expire.
    std::ignore = server_->send(request, loop);
  }
}

}  // namespace eddy::redis
