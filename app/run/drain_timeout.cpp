#include "app/run/drain_timeout.hpp"

#include <algorithm>

namespace eddy::app {

duration drain_timeout(const settings& config) {
  using namespace std::chrono_literals;
  if (config.shutdown_timeout) return *config.shutdown_timeout;
  // The last response still has to be written and archived.
  constexpr duration margin = 5s;
  return std::clamp(config.longest_timeout, 20s - margin, duration::max() - margin) + margin;
}

}  // namespace eddy::app
