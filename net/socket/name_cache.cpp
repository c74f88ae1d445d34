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
  std::shared_ptr<void> lookup;
  std::list<promise<void>*> waiting;

  bool has_addresses() const { return known && *known; }

  void store(addresses found, duration lifetime) {
    started_at.reset();
    lookup.reset();
    stale_at = from_now(found ? lifetime : lifetime / 10);
    gone = !found && found.error().kind == fault::refused;
    // The name may come back, so the message is not at fault.
    if (!found) found.error().kind = fault::delivery;
    // When only the name server is down, the last addresses still work.
    if (found || gone || !has_addresses()) known = std::move(found);
    // A waiter resumes inside `set`, and may start the next lookup.
    while (!started_at && !waiting.empty()) waiting.front()->set();
  }
};

void name_cache::refresh_if_stale(const std::shared_ptr<entry>& cached,
                                  const host_port& name) const {
  if (cached->started_at || clock::now() < cached->stale_at) return;
  cached->started_at = clock::now();
  // The entry owns the lookup, so it exists whenever the lookup ends.
  cached->lookup =
      resolver_(name, [weak = std::weak_ptr{cached}, lifetime = lifetime_](addresses found) {
        weak.lock()->store(std::move(found), lifetime);
      });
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
