#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <new>

#include "app/command_line.hpp"
#include "core/base/allocator.hpp"
#include "core/telemetry/log.hpp"

namespace {

void log_out_of_memory() {
  static std::atomic_flag logged;
  if (!logged.test_and_set()) eddy::log::write_out_of_memory();
}

void abort_when_out_of_memory() {
#ifdef EDDY_MIMALLOC
  // mimalloc aborts in silence when `new` fails. It reports the failure here first.
  mi_register_error(
      [](int code, void* /*context*/) {
        if (code == ENOMEM) log_out_of_memory();
      },
      nullptr);
#else
  std::set_new_handler([] {
    log_out_of_memory();
    std::abort();
  });
#endif
}

}  // namespace

int main(int argc, char** argv) {
  eddy::delay_page_decommit();
  try {
    eddy::log::configure({});
    abort_when_out_of_memory();
    eddy::app::command_line commands;
    add_all_commands(commands);
    return commands.dispatch(argc, argv);
  } catch (const std::exception& thrown) {
    std::cerr << "eddy: " << thrown.what() << '\n';
    return 1;
  }
}
