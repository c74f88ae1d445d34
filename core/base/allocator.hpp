#pragma once

#include <mimalloc.h>

namespace eddy {

/// Makes mimalloc keep freed pages for a second. Its default is 25 ms, so work on a large document
/// would fault the same pages in again and again. Only for programs that link mimalloc.
inline void delay_page_decommit() {
  constexpr long milliseconds = 1000;
  mi_option_set(mi_option_decommit_delay, milliseconds);
}

}  // namespace eddy
