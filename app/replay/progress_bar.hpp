#pragma once

#include <algorithm>
#include <cstddef>

#include <fmt/core.h>
#include <unistd.h>

#include "core/base/time.hpp"

namespace eddy::app {

/// Draws on standard error if that is a terminal, and leaves nothing behind.
class progress_bar {
 public:
  progress_bar() = default;
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar() {
    if (visible_) std::fputs("\r\x1b[K", stderr);
  }

  /// `share` is from 0 to 1.
  void draw(double share, std::size_t sent, duration elapsed) const {
    constexpr double width = 30;
    if (!visible_) return;
    share = std::clamp(share, 0.0, 1.0);
    const auto seconds = std::chrono::duration<double>{elapsed}.count();
    fmt::print(stderr, "\r[{:<30}] {:3.0f}%  {} sent  {:.0f}/s\x1b[K",
               std::string(static_cast<std::size_t>(share * width), '='), 100 * share, sent,
               static_cast<double>(sent) / std::max(seconds, 0.001));
  }

 private:
  bool visible_ = ::isatty(STDERR_FILENO) == 1;
};

}  // namespace eddy::app
