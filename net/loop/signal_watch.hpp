#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "core/async/scheduler.hpp"

namespace eddy::net {

/// While it lives, calls `handler` on `home` each time the process gets one of `signals`.
class signal_watch {
 public:
  signal_watch(executor& home, std::initializer_list<int> signals,
               std::function<void(int)> handler);
  ~signal_watch();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::net
