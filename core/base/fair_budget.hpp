#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace eddy {

/// The route and the client address that a part of a budget is held for. Zero means unknown.
struct budget_user {
  std::uint32_t route = 0;
  std::uint32_t client = 0;

  /// Returns the ID of a route or a client with this name. It is never zero.
  static std::uint32_t id_of(std::string_view name);

  bool operator==(const budget_user&) const = default;
};

struct budget_size {
  /// What any one user may take.
  std::size_t limit = 0;
  /// What lies beyond the limit, for the users who did not fill it.
  std::size_t reserve = 0;
  /// A reservation of up to this size may use a little of the reserve, whoever holds it.
  std::size_t small = 0;
};

/// A limit that routes and clients share, such as memory or connections. Thread-safe.
///
/// A sole user may take the whole limit, and nothing is taken back from it. Others then borrow from
/// the reserve, if they hold less than their share. What they borrow counts towards the limit, so
/// the room that the first user frees goes to them.
///
/// Users are tracked only while over a quarter of the limit is in use. Below that, a reservation
/// costs one atomic operation.
class fair_budget {
 public:
  /// A part of the budget, released on destruction. It must not outlive its budget.
  class reservation {
   public:
    reservation() = default;
    explicit reservation(fair_budget& owner, budget_user user = {}) : owner_{&owner}, user_{user} {}
    reservation(reservation&& other) noexcept { swap(other); }
    reservation& operator=(reservation&& other) noexcept {
      reservation taken{std::move(other)};
      swap(taken);
      return *this;
    }
    ~reservation() {
      if (amount_ != 0) shrink(amount_);
    }

    /// Reserves `amount` more. Returns false if this user has no room.
    bool try_grow(std::size_t amount, const budget_size& size);
    /// Reserves `amount` more, with or without room. For what is in use already.
    void grow(std::size_t amount, const budget_size& size);
    void shrink(std::size_t amount) noexcept;

    /// Counts the reservation for another user from now on.
    void reassign(budget_user user, const budget_size& size);

    std::size_t amount() const { return amount_; }
    budget_user user() const { return user_; }

   private:
    friend fair_budget;

    void swap(reservation& other) noexcept {
      std::swap(owner_, other.owner_);
      std::swap(user_, other.user_);
      std::swap(amount_, other.amount_);
      std::swap(tracked_, other.tracked_);
      std::swap(borrowed_, other.borrowed_);
    }
    void track_if_busy(std::size_t used, const budget_size& size);
    /// Requires the budget's lock.
    void track();

    fair_budget* owner_ = nullptr;
    budget_user user_;
    std::size_t amount_ = 0;
    /// The parts of `amount_` that are counted for the user, and that came from the reserve.
    std::size_t tracked_ = 0;
    std::size_t borrowed_ = 0;
  };

  /// Whether a user's route and client each hold no more than their share.
  struct standing {
    bool route_within = false;
    bool client_within = false;

    bool any() const { return route_within || client_within; }
    bool both() const { return route_within && client_within; }
  };

  /// Reserves `amount` for no user, with or without room.
  reservation take(std::size_t amount);

  /// Whether a new reservation of `amount` would succeed now.
  bool has_room(budget_user user, std::size_t amount, const budget_size& size) const {
    return fits(used(), amount, size.limit) || may_borrow(user, amount, size);
  }

  standing standing_of(budget_user user, const budget_size& size) const;

  std::size_t used() const { return used_; }

 private:
  /// What each route, or each client, holds.
  using holdings = std::unordered_map<std::uint32_t, std::size_t>;

  static bool fits(std::size_t used, std::size_t amount, std::size_t ceiling) {
    return amount <= ceiling && used <= ceiling - amount;
  }
  bool may_borrow(budget_user user, std::size_t amount, const budget_size& size) const;
  // These require the lock.
  standing standing_after(budget_user user, std::size_t amount, const budget_size& size) const;
  bool reserve_has_room(budget_user user, std::size_t held, std::size_t amount,
                        const budget_size& size) const;
  void untrack(budget_user user, std::size_t amount) noexcept;

  std::atomic<std::size_t> used_ = 0;
  mutable std::mutex mutex_;
  holdings routes_;
  holdings clients_;
  std::size_t borrowed_ = 0;
};

}  // namespace eddy
