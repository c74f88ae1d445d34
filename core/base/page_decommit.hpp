#pragma once

#include <chrono>

namespace eddy {

/// Sets how long the allocator keeps freed pages. Null in a program that does not link mimalloc.
/// See `allocator.hpp`.
inline void (*set_page_decommit_delay)(std::chrono::milliseconds) = nullptr;

/// mimalloc's default is 25 ms, so work on a large document would fault the same pages in again and
/// again.
inline constexpr std::chrono::seconds usual_decommit_delay{1};

/// While it lives, freed pages go back to the system at once. A delayed page goes back only when
/// one near it is allocated or freed, which may be never in an idle process.
class immediate_decommit {
 public:
  immediate_decommit() { set({}); }
  immediate_decommit(const immediate_decommit&) = delete;
  immediate_decommit& operator=(const immediate_decommit&) = delete;
  ~immediate_decommit() { set(usual_decommit_delay); }

 private:
  static void set(std::chrono::milliseconds delay) {
    if (set_page_decommit_delay != nullptr) set_page_decommit_delay(delay);
  }
};

}  // namespace eddy
