#pragma once

#ifdef EDDY_MIMALLOC
#include <mimalloc.h>
#endif

#include "core/base/page_decommit.hpp"

namespace eddy {

/// Makes mimalloc keep freed pages for `usual_decommit_delay`, in a program that links it.
inline void delay_page_decommit() {
#ifdef EDDY_MIMALLOC
  set_page_decommit_delay = [](std::chrono::milliseconds delay) {
#if MI_MALLOC_VERSION >= 210
    mi_option_set(mi_option_purge_delay, delay.count());
    mi_option_set(mi_option_arena_purge_mult, 1);
#else
    mi_option_set(mi_option_decommit_delay, delay.count());
#endif
  };
  set_page_decommit_delay(usual_decommit_delay);
#endif
}

}  // namespace eddy
