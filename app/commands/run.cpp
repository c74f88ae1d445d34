#include "app/run/run.hpp"

#include "app/command_line.hpp"

namespace eddy::app {

void add_run(command_line& to) {
  auto& command = to.add("run", "Run a config until its input ends or a signal comes", [&to] {
    if (to.options.config_path.empty()) {
      throw std::invalid_argument{"name a config to run, as in: eddy run pipeline.yaml"};
    }
    return run(to.options);
  });
  command.add_option("config", to.options.config_path, "A YAML or JSON file");
  to.add_admin_flag(command);
  command.footer(
      "It also takes -s, -r, -e, --log.level, --threads and --data-dir; see eddy --help.");
}

}  // namespace eddy::app
