#include "net/socket/name_cache.hpp"

#include <algorithm>
#include <list>
#include <optional>

#include "net/loop/timer.hpp"

namespace eddy::net {
namespace {

/// How long a caller waits for a refresh before it uses the previous addresses.
constexpr std::chrono::milliseconds max_refresh_wait{250};

std::string cache_key(const host_port& name) { return name.host + ':' + std::to_string(name.port); }

}  // namespace

struct name_cache::entry {
  std::optional<addresses> known;
  bool gone = false;
  instant stale_at;
  /// Set while a lookup is in flight.
  std::optional<instant> started_at;
  std::list<promise<void>*> waiting;

  bool has_addresses() const { return known && *known; }
};

void name_cache::refresh_if_stale(const std::shared_ptr<entry>& cached,
                                  const host_port& name) const {
  if (cached->started_at || clock::now() < cached->stale_at) return;
  refresh(
      *loop_, cached, [resolve_name = resolver_, name] { return resolve_name(name); }, lifetime_);
}

detached name_cache::refresh(scheduler& loop, std::shared_ptr<entry> cached,
                             std::function<addresses()> resolve_name, duration lifetime) {
  cached->started_at = clock::now();
  auto found = co_await offload{loop, &loop.blocking_pool(), [&] { return resolve_name(); }};
  cached->started_at.reset();
  cached->stale_at = from_now(found ? lifetime : lifetime / 10);
  cached->gone = !found && found.error().kind == fault::refused;
  // The name may come back, so the message is not at fault.
  if (!found) found.error().kind = fault::delivery;
  // When only the name server is down, the last addresses still work.
  if (found || cached->gone || !cached->has_addresses()) cached->known = std::move(found);
  // A waiter resumes inside `set`, and may start the next lookup.
  while (!cached->started_at && !cached->waiting.empty()) cached->waiting.front()->set();
}

future<name_cache::addresses> name_cache::resolve(host_port name, instant deadline) {
  if (auto literal = look_up(name, true)) co_return literal;

  constexpr std::size_t max_names = 1024;
  if (names_.size() >= max_names) names_.clear();
  auto& slot = names_[cache_key(name)];
  if (!slot) slot = std::make_shared<entry>();
  const auto cached = slot;
  refresh_if_stale(cached, name);

  if (const auto since = cached->started_at) {
    promise<void> answered;
    timer limit{*loop_, [&] { answered.set(); }};
    limit.set(cached->has_addresses() ? std::min<instant>(deadline, *since + max_refresh_wait)
                                      : deadline);
    const auto place = cached->waiting.insert(cached->waiting.end(), &answered);
    co_await answered.get_future();
    cached->waiting.erase(place);
  }
  if (!cached->known) co_return fail(fault::timeout, "the host was not looked up in time");
  co_return *cached->known;
}

bool name_cache::is_gone(const host_port& name) {
  const auto found = names_.find(cache_key(name));
  if (found == names_.end()) return false;
  refresh_if_stale(found->second, name);
  return found->second->gone;
}

}  // namespace eddy::net
