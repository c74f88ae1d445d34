#pragma once

#include <span>

#include "core/value/value.hpp"

namespace eddy {

/// A range over an array's items that prefetches ahead, for loops that look inside each item.
///
/// A large document does not fit in the CPU cache, and each item is a chain of pointers.
/// Prefetching later items keeps the time per item close to that of a small document.
class prefetching {
 public:
  /// Prefetching stops when no more than this many items are left.
  static constexpr std::size_t min_items = 64;

  explicit prefetching(std::span<const value> items) : rest_{items} {}

  prefetching begin() const { return *this; }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return rest_.empty(); }
  const value& operator*() const { return rest_.front(); }
  prefetching& operator++() {
    rest_ = rest_.subspan(1);
    if (rest_.size() > min_items) value::prefetch(rest_);
    return *this;
  }

 private:
  std::span<const value> rest_;
};

}  // namespace eddy
