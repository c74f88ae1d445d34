#include <iostream>

#include "app/command_line.hpp"
#include "core/base/allocator.hpp"

int main(int argc, char** argv) {
  eddy::delay_page_decommit();
  try {
    eddy::app::command_line commands;
    add_all_commands(commands);
    return commands.dispatch(argc, argv);
  } catch (const std::exception& thrown) {
    std::cerr << "eddy: " << thrown.what() << '\n';
    return 1;
  }
}
