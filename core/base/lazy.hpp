#pragma once

#include <atomic>
#include <memory>

namespace eddy {

/// A value that is made at its first use, and until then takes only a pointer. Safe from any
/// thread.
template <class T>
class lazy {
 public:
  lazy() = default;
  lazy(const lazy&) = delete;
  lazy& operator=(const lazy&) = delete;
  ~lazy() { delete made_.load(); }

  /// Returns the value, which `make` returns if there is none yet. Threads that race may each call
  /// `make`, but all get the same value.
  template <class Function>
  T& get(const Function& make) const {
    auto* known = made_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    // `make_unique` would need to move the value.
    std::unique_ptr<T> own{new T(make())};
    return made_.compare_exchange_strong(known, own.get()) ? *own.release() : *known;
  }

 private:
  mutable std::atomic<T*> made_ = nullptr;
};

}  // namespace eddy
