#include "plugins/lib/cache/reservation_table.hpp"

namespace eddy::caching {

bool reservation_table::add_holder(const exchange& origin) {
  const std::lock_guard lock{mutex_};
  return holders_
      .try_emplace(&origin, holder_state{origin.id, origin.from == sender::source, {}, {}})
      .second;
}

void reservation_table::remove_holder(const exchange* origin) {
  const std::lock_guard lock{mutex_};
  const auto removed = holders_.extract(origin);
  for (const auto& key : removed.mapped().keys) reservations_.erase(key);
}

bool reservation_table::has_holders() const {
  const std::lock_guard lock{mutex_};
  return !holders_.empty();
}

tl::expected<std::vector<reservation_table::reservation_status>, std::string>
reservation_table::try_reserve(const exchange& origin, std::span<const item> wanted,
                               bool may_repeat) {
  const std::lock_guard lock{mutex_};
  const auto self = holders_.find(&origin);
  // The exchange has completed in the meantime.
  if (self == holders_.end()) return std::vector(wanted.size(), reservation_status::unreserved);
  for (const auto& one : wanted) {
    if (must_wait(origin, one.key)) return tl::unexpected{*self->second.awaited.insert(one.key)};
  }
  std::vector<reservation_status> statuses;
  statuses.reserve(wanted.size());
  std::set<std::string_view> seen;
  for (const auto& one : wanted) {
    const auto [known, fresh] = reservations_.try_emplace(one.key, reservation{&origin, one});
    const auto* holder = known->second.holder;
    if (fresh) self->second.keys.insert(one.key);
    if (!seen.insert(one.key).second) {
      statuses.push_back(reservation_status::duplicate);
    } else if (fresh) {
      statuses.push_back(reservation_status::reserved);
    } else {
      const bool drop = holder == &origin ? !may_repeat : shares_outcome(origin, holder);
      statuses.push_back(drop ? reservation_status::duplicate : reservation_status::unreserved);
    }
  }
  return statuses;
}

bool reservation_table::still_waits(const exchange& origin, const std::string& key) {
  const std::lock_guard lock{mutex_};
  return must_wait(origin, key);
}

void reservation_table::stop_waiting(const exchange& origin, const std::string& key) {
  const std::lock_guard lock{mutex_};
  const auto self = holders_.find(&origin);
  if (self != holders_.end()) self->second.awaited.extract(key);
}

void reservation_table::resolve(const exchange& origin, const std::string& key, bool is_new) {
  const std::lock_guard lock{mutex_};
  const auto known = reservations_.find(key);
  if (known == reservations_.end() || known->second.holder != &origin) return;
  known->second.visible = true;
  if (!is_new) erase(key);
}

void reservation_table::update(std::string_view key, std::string_view content,
                               std::optional<duration> ttl) {
  const std::lock_guard lock{mutex_};
  const auto known = reservations_.find(key);
  if (known != reservations_.end())
    known->second.wanted = {known->first, std::string{content}, ttl};
}

void reservation_table::cancel(std::string_view key) {
  const std::lock_guard lock{mutex_};
  erase(key);
}

std::optional<std::string> reservation_table::content(std::string_view key) const {
  const std::lock_guard lock{mutex_};
  const auto known = reservations_.find(key);
  if (known == reservations_.end() || !known->second.visible) return std::nullopt;
  return known->second.wanted.content;
}

std::vector<item> reservation_table::held_by(const exchange* origin) const {
  const std::lock_guard lock{mutex_};
  std::vector<item> held;
  for (const auto& key : holders_.at(origin).keys) {
    const auto& one = reservations_.at(key);
    if (one.visible) held.push_back(one.wanted);
  }
  return held;
}

std::vector<std::pair<std::string, request_id>> reservation_table::all_held() const {
  const std::lock_guard lock{mutex_};
  std::vector<std::pair<std::string, request_id>> held;
  for (const auto& [key, one] : reservations_) {
    if (one.visible) held.emplace_back(key, holders_.at(one.holder).id);
  }
  return held;
}

bool reservation_table::must_wait(const exchange& origin, const std::string& key) const {
  const auto known = reservations_.find(key);
  if (known == reservations_.end()) return false;
  // If two exchanges would deadlock, the second proceeds. A duplicate is better than a hang.
  const auto* holder = known->second.holder;
  return !shares_outcome(origin, holder) && !waits_for(holder, &origin);
}

/// An input's message is never lost: it is retried, read again or kept as a dead letter. A
/// duplicate from an input therefore need not wait for it. In an ordered input, such a wait could
/// keep a batch from ever filling.
bool reservation_table::shares_outcome(const exchange& origin, const exchange* holder) const {
  return holder == &origin || (origin.from == sender::source && holders_.at(holder).is_input);
}

bool reservation_table::waits_for(const exchange* from, const exchange* to) const {
  std::set<const exchange*> reached{from};
  for (std::vector<const exchange*> open{from}; !open.empty();) {
    const auto& next = holders_.at(open.back());
    open.pop_back();
    for (const auto& key : next.awaited) {
      const auto known = reservations_.find(key);
      if (known == reservations_.end()) continue;
      if (reached.insert(known->second.holder).second) open.push_back(known->second.holder);
    }
  }
  return reached.contains(to);
}

void reservation_table::erase(std::string_view key) {
  const auto known = reservations_.find(key);
  if (known == reservations_.end()) return;
  holders_.at(known->second.holder).keys.erase(known->first);
  reservations_.erase(known);
}

}  // namespace eddy::caching
