#pragma once

#include <mimalloc.h>

#include "core/base/page_decommit.hpp"

namespace eddy {

/// Makes mimalloc keep freed pages for `usual_decommit_delay`. Only for programs that link
/// mimalloc.
inline void delay_page_decommit() {
  set_page_decommit_delay = [](std::chrono::milliseconds delay) {
    mi_option_set(mi_option_decommit_delay, delay.count());
  };
  set_page_decommit_delay(usual_decommit_delay);
}

}  // namespace eddy
