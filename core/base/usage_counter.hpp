#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <utility>

namespace eddy {

/// Counts something in use, such as buffered bytes or unfinished requests, across threads.
class usage_counter {
 public:
  /// A part of the count, released on destruction. It must not outlive its counter.
  class reservation {
   public:
    reservation() = default;
    explicit reservation(usage_counter& owner) : owner_{&owner} {}
    reservation(reservation&& other) noexcept
        : owner_{other.owner_}, amount_{std::exchange(other.amount_, 0)} {}
    reservation& operator=(reservation&& other) noexcept {
      reservation taken{std::move(other)};
      std::swap(owner_, taken.owner_);
      std::swap(amount_, taken.amount_);
      return *this;
    }
    ~reservation() {
      if (amount_ != 0) owner_->used_ -= amount_;
    }

    /// Reserves `amount` more. Returns false if the counter would exceed `ceiling`.
    bool grow(std::size_t amount, std::size_t ceiling = std::numeric_limits<std::size_t>::max()) {
      auto used = owner_->used_.load(std::memory_order_relaxed);
      do {
        if (amount > ceiling || used > ceiling - amount) return false;
      } while (!owner_->used_.compare_exchange_weak(used, used + amount));
      amount_ += amount;
      return true;
    }

    std::size_t amount() const { return amount_; }

    /// Reserves one more unit from the same counter. The result is empty if this has no counter.
    reservation take_another() const { return owner_ != nullptr ? owner_->take() : reservation{}; }

   private:
    usage_counter* owner_ = nullptr;
    std::size_t amount_ = 0;
  };

  /// Reserves `amount`, with no ceiling.
  reservation take(std::size_t amount = 1) {
    reservation taken{*this};
    taken.grow(amount);
    return taken;
  }

  std::size_t used() const { return used_; }

 private:
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace eddy
