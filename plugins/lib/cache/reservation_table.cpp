#include "plugins/lib/cache/reservation_table.hpp"

namespace eddy::caching {

bool reservation_table::enlist(const exchange& who) {
  const std::lock_guard lock{mutex_};
  return members_.try_emplace(&who, member{who.from == sender::input, {}, {}}).second;
}

void reservation_table::dismiss(const exchange* who) {
  const std::lock_guard lock{mutex_};
  const auto leaver = members_.extract(who);
  for (const auto& key : leaver.mapped().keys) claims_.erase(key);
}

tl::expected<std::vector<reservation_table::standing>, std::string> reservation_table::take(
    const exchange& who, std::span<const item> wanted, bool again) {
  const std::lock_guard lock{mutex_};
  const auto self = members_.find(&who);
  // It was settled meanwhile.
  if (self == members_.end()) return std::vector(wanted.size(), standing::unclaimed);
  for (const auto& one : wanted) {
    if (must_wait(who, one.key)) return tl::unexpected{*self->second.awaited.insert(one.key)};
  }
  std::vector<standing> standings;
  standings.reserve(wanted.size());
  std::set<std::string_view> seen;
  for (const auto& one : wanted) {
    const auto [known, fresh] = claims_.try_emplace(one.key, reserve{&who, one});
    const auto* holder = known->second.holder;
    if (fresh) self->second.keys.insert(one.key);
    if (!seen.insert(one.key).second) {
      standings.push_back(standing::duplicate);
    } else if (fresh) {
      standings.push_back(standing::claimed);
    } else {
      const bool drop = holder == &who ? !again : shares_fate(who, holder);
      standings.push_back(drop ? standing::duplicate : standing::unclaimed);
    }
  }
  return standings;
}

bool reservation_table::still_waits(const exchange& who, const std::string& key) {
  const std::lock_guard lock{mutex_};
  return must_wait(who, key);
}

void reservation_table::stop_waiting(const exchange& who, const std::string& key) {
  const std::lock_guard lock{mutex_};
  const auto self = members_.find(&who);
  if (self != members_.end()) self->second.awaited.extract(key);
}

void reservation_table::resolve(const exchange& who, const std::string& key, bool is_new) {
  const std::lock_guard lock{mutex_};
  const auto known = claims_.find(key);
  if (known == claims_.end() || known->second.holder != &who) return;
  known->second.visible = true;
  if (!is_new) erase(key);
}

void reservation_table::revise(std::string_view key, std::string_view content,
                               std::optional<duration> ttl) {
  const std::lock_guard lock{mutex_};
  const auto known = claims_.find(key);
  if (known != claims_.end()) known->second.wanted = {known->first, std::string{content}, ttl};
}

void reservation_table::withdraw(std::string_view key) {
  const std::lock_guard lock{mutex_};
  erase(key);
}

std::optional<std::string> reservation_table::content(std::string_view key) const {
  const std::lock_guard lock{mutex_};
  const auto known = claims_.find(key);
  if (known == claims_.end() || !known->second.visible) return std::nullopt;
  return known->second.wanted.content;
}

std::vector<item> reservation_table::held_by(const exchange* who) const {
  const std::lock_guard lock{mutex_};
  std::vector<item> held;
  for (const auto& key : members_.at(who).keys) {
    const auto& one = claims_.at(key);
    if (one.visible) held.push_back(one.wanted);
  }
  return held;
}

bool reservation_table::must_wait(const exchange& who, const std::string& key) const {
  const auto known = claims_.find(key);
  if (known == claims_.end()) return false;
  // Of two that would wait for each other, the second goes through: a repeat is the lesser evil.
  const auto* holder = known->second.holder;
  return !shares_fate(who, holder) && !leads_to(holder, &who);
}

/// An input's message is never given up: it is retried, read again or kept as a dead letter. So its
/// duplicate need not wait, which in an ordered input could keep a batch from ever filling.
bool reservation_table::shares_fate(const exchange& who, const exchange* holder) const {
  return holder == &who || (who.from == sender::input && members_.at(holder).is_input);
}

bool reservation_table::leads_to(const exchange* from, const exchange* to) const {
  std::set<const exchange*> reached{from};
  for (std::vector<const exchange*> open{from}; !open.empty();) {
    const auto& next = members_.at(open.back());
    open.pop_back();
    for (const auto& key : next.awaited) {
      const auto known = claims_.find(key);
      if (known == claims_.end()) continue;
      if (reached.insert(known->second.holder).second) open.push_back(known->second.holder);
    }
  }
  return reached.contains(to);
}

void reservation_table::erase(std::string_view key) {
  const auto known = claims_.find(key);
  if (known == claims_.end()) return;
  members_.at(known->second.holder).keys.erase(known->first);
  claims_.erase(known);
}

}  // namespace eddy::caching
