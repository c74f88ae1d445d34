#pragma once

#include <span>

#include "core/value/value.hpp"

namespace eddy {

/// An array's items, for a range-based `for` that looks inside each.
///
/// A large document does not fit in the processor's cache, and each item is a chain of pointers.
/// Asking for later items' memory early keeps the time per item near that of a small document.
class prefetching {
 public:
  /// Fewer items than this are not worth the effort.
  static constexpr std::size_t shortest = 64;

  explicit prefetching(std::span<const value> items) : rest_{items} {}

  prefetching begin() const { return *this; }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return rest_.empty(); }
  const value& operator*() const { return rest_.front(); }
  prefetching& operator++() {
    rest_ = rest_.subspan(1);
    if (rest_.size() > shortest) value::prefetch(rest_);
    return *this;
  }

 private:
  std::span<const value> rest_;
};

}  // namespace eddy
