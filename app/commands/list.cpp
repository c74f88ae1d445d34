#include <iostream>

#include "app/command_line.hpp"
#include "app/reference.hpp"

namespace eddy::app {

void add_list(command_line& to) {
  to.add("list", "Print every component and field, as Markdown", [] {
    std::cout << reference();
    return 0;
  });
}

}  // namespace eddy::app
