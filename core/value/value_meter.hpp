#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fair_budget.hpp"

namespace eddy {

class metadata;

/// Charges the memory that this thread allocates for values to the `memory_budget`, for as long as
/// the meter lives. Limits on body size cannot bound that memory: `[]` takes 72 bytes once parsed.
///
/// A meter is found through a thread-local pointer, so it must not live across a `co_await`.
class value_meter {
 public:
  /// Thrown by the allocation that exceeds the budget.
  struct over_budget {
    error cause;
  };

  /// While this lives, the thread's meter is not charged.
  class pause {
   public:
    pause() = default;
    pause(const pause&) = delete;
    pause& operator=(const pause&) = delete;
    ~pause() { current = paused_; }

   private:
    value_meter* paused_ = std::exchange(current, nullptr);
  };

  /// Charges for memory that a library allocates for itself, for as long as this lives.
  class charge {
   public:
    explicit charge(std::size_t bytes) : bytes_{bytes} { add(bytes); }
    charge(const charge&) = delete;
    charge& operator=(const charge&) = delete;
    ~charge() { remove(bytes_); }

   private:
    std::size_t bytes_;
  };

  /// The error for a request that has no room for the `own` bytes that it needs in all.
  static error refusal(std::size_t own, std::size_t limit);

  /// `subject` is the metadata of the message being processed. It must outlive the meter.
  explicit value_meter(const metadata& subject)
      : subject_{subject}, outer_{std::exchange(current, this)} {}
  value_meter(const value_meter&) = delete;
  value_meter& operator=(const value_meter&) = delete;
  ~value_meter() { current = outer_; }

  /// Runs `work`, which returns a `result`. Returns a failure if `work` exceeds the budget.
  template <class Work>
  auto watch(Work work) const -> decltype(work()) {
    try {
      return work();
    } catch (const over_budget& refused) {
      return fail(refused.cause);
    }
  }

  /// Returns a reservation for the values that outlive the work. Null if they are small.
  std::shared_ptr<const fair_budget::reservation> remainder() const {
    return used_ > step ? keep() : nullptr;
  }

  /// Whether an allocation on this thread may throw `over_budget`.
  static bool active() { return current != nullptr; }

  static void add(std::size_t bytes) {
    if (current == nullptr) return;
    current->used_ += static_cast<std::ptrdiff_t>(bytes);
    if (current->used_ > current->allowed_) [[unlikely]] {
      current->reserve(bytes);
    }
  }
  static void remove(std::size_t bytes) noexcept {
    if (current != nullptr) current->used_ -= static_cast<std::ptrdiff_t>(bytes);
  }

 private:
  /// Memory is reserved in steps of this size. The first step is free, so that a typical request
  /// never touches the shared counter.
  static constexpr std::ptrdiff_t step = 64 << 10;
  static constinit inline thread_local value_meter* current = nullptr;

  void reserve(std::size_t latest);
  std::shared_ptr<const fair_budget::reservation> keep() const;

  const metadata& subject_;
  value_meter* outer_;
  /// Net bytes allocated. Negative if values from before the meter were freed.
  std::ptrdiff_t used_ = 0;
  std::ptrdiff_t allowed_ = step;
  fair_budget::reservation reserved_;
};

/// A standard allocator that reports to the thread's current `value_meter`.
template <class T>
struct metered_allocator {
  using value_type = T;

  metered_allocator() = default;
  template <class Other>
  metered_allocator(const metered_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    value_meter::add(count * sizeof(T));
    return std::allocator<T>{}.allocate(count);
  }
  void deallocate(T* block, std::size_t count) noexcept {
    value_meter::remove(count * sizeof(T));
    std::allocator<T>{}.deallocate(block, count);
  }

  bool operator==(const metered_allocator&) const = default;
};

template <class T>
using metered_vector = std::vector<T, metered_allocator<T>>;

}  // namespace eddy
