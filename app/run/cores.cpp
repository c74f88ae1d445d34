#include "app/run/cores.hpp"

#include <algorithm>
#include <fstream>

#include <sched.h>

namespace eddy::app {

std::size_t usable_cores() {
  cpu_set_t allowed;
  std::size_t cores =
      ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  std::size_t quota = 0;
  std::size_t period = 0;
  // Without a quota the file starts with "max", and this read fails.
  if (std::ifstream{"/sys/fs/cgroup/cpu.max"} >> quota >> period && period != 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return std::max<std::size_t>(cores, 1);
}

}  // namespace eddy::app
