#include "core/base/fair_budget.hpp"

#include <algorithm>
#include <functional>

namespace eddy {

std::uint32_t budget_user::id_of(std::string_view name) {
  return std::max(static_cast<std::uint32_t>(std::hash<std::string_view>{}(name)), 1U);
}

bool fair_budget::reservation::try_grow(std::size_t amount, const budget_size& size) {
  auto used = owner_->used_.load(std::memory_order_relaxed);
  while (fits(used, amount, size.limit)) {
    if (!owner_->used_.compare_exchange_weak(used, used + amount)) continue;
    amount_ += amount;
    track_if_busy(used + amount, size);
    return true;
  }
  const std::lock_guard lock{owner_->mutex_};
  if (!owner_->reserve_has_room(user_, amount_, amount, size)) return false;
  owner_->used_ += amount;
  owner_->borrowed_ += amount;
  amount_ += amount;
  borrowed_ += amount;
  track();
  return true;
}

void fair_budget::reservation::grow(std::size_t amount, const budget_size& size) {
  if (amount == 0) return;
  amount_ += amount;
  track_if_busy(owner_->used_ += amount, size);
}

void fair_budget::reservation::shrink(std::size_t amount) noexcept {
  amount_ -= amount;
  if (tracked_ > amount_ || borrowed_ != 0) {
    const std::lock_guard lock{owner_->mutex_};
    const auto untracked = tracked_ - std::min(tracked_, amount_);
    const auto repaid = std::min(borrowed_, amount);
    owner_->untrack(user_, untracked);
    owner_->borrowed_ -= repaid;
    tracked_ -= untracked;
    borrowed_ -= repaid;
  }
  // Last, since a budget may be destroyed as soon as nothing is in use.
  owner_->used_ -= amount;
}

void fair_budget::reservation::reassign(budget_user user, const budget_size& size) {
  if (user == user_) return;
  if (tracked_ != 0) {
    const std::lock_guard lock{owner_->mutex_};
    owner_->untrack(user_, std::exchange(tracked_, 0));
  }
  user_ = user;
  if (amount_ != 0) track_if_busy(owner_->used(), size);
}

void fair_budget::reservation::track_if_busy(std::size_t used, const budget_size& size) {
  if (used <= size.limit / 4 || user_.client == 0) return;
  const std::lock_guard lock{owner_->mutex_};
  track();
}

void fair_budget::reservation::track() {
  if (amount_ == tracked_) return;
  auto& of_route = owner_->routes_[user_.route];
  auto& of_client = owner_->clients_[user_.client];
  of_route += amount_ - tracked_;
  of_client += amount_ - tracked_;
  tracked_ = amount_;
}

fair_budget::reservation fair_budget::take(std::size_t amount) {
  reservation taken{*this};
  taken.grow(amount, {});
  return taken;
}

fair_budget::standing fair_budget::standing_of(budget_user user, const budget_size& size) const {
  const std::lock_guard lock{mutex_};
  return standing_after(user, 0, size);
}

bool fair_budget::may_borrow(budget_user user, std::size_t amount, const budget_size& size) const {
  const std::lock_guard lock{mutex_};
  return reserve_has_room(user, 0, amount, size);
}

fair_budget::standing fair_budget::standing_after(budget_user user, std::size_t amount,
                                                  const budget_size& size) const {
  // A share is half of an equal part, so that those who fill the limit together are over theirs.
  const auto within = [&](const holdings& all, std::uint32_t id) {
    const auto held = all.find(id);
    return id != 0 &&
           (held == all.end() || fits(held->second, amount, size.limit / (2 * all.size())));
  };
  return {within(routes_, user.route), within(clients_, user.client)};
}

bool fair_budget::reserve_has_room(budget_user user, std::size_t held, std::size_t amount,
                                   const budget_size& size) const {
  if (user.client == 0) return false;
  // Each step leaves a quarter for the next. So many clients of one route cannot shut out another
  // route, and one client of many routes cannot shut out another client.
  const auto after = standing_after(user, amount, size);
  std::size_t quarters = fits(held, amount, size.small) ? 1 : 0;
  if (after.route_within) quarters = 2;
  if (after.client_within) quarters = after.route_within ? 4 : 3;
  const auto allowed = size.reserve * quarters / 4;
  // The second test keeps the reserve open when `grow` has overfilled the limit.
  return fits(used(), amount, size.limit + allowed) || fits(borrowed_, amount, allowed);
}

void fair_budget::untrack(budget_user user, std::size_t amount) noexcept {
  if (amount == 0) return;
  const auto subtract = [amount](holdings& all, std::uint32_t id) {
    const auto held = all.find(id);
    held->second -= amount;
    if (held->second == 0) all.erase(held);
  };
  subtract(routes_, user.route);
  subtract(clients_, user.client);
}

}  // namespace eddy
