#pragma once

#include <mimalloc.h>

namespace eddy {

/// For a program that links mimalloc. By default that returns freed pages after 25 ms, so that a
/// large document faults them all in again while it is still being worked on.
inline void keep_freed_pages_briefly() {
  constexpr long milliseconds = 1000;
  mi_option_set(mi_option_decommit_delay, milliseconds);
}

}  // namespace eddy
