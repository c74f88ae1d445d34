#include <atomic>
#include <cerrno>
#include <iostream>

#include "app/command_line.hpp"
#include "core/base/allocator.hpp"
#include "core/telemetry/log.hpp"

namespace {

/// mimalloc aborts in silence when `new` fails. It reports the failure here first.
void on_allocator_error(int code, void* /*context*/) {
  static std::atomic_flag logged;
  if (code == ENOMEM && !logged.test_and_set()) eddy::log::write_out_of_memory();
}

}  // namespace

int main(int argc, char** argv) {
  eddy::delay_page_decommit();
  try {
    eddy::log::configure({});
    mi_register_error(on_allocator_error, nullptr);
    eddy::app::command_line commands;
    add_all_commands(commands);
    return commands.dispatch(argc, argv);
  } catch (const std::exception& thrown) {
    std::cerr << "eddy: " << thrown.what() << '\n';
    return 1;
  }
}
