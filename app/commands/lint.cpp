#include <iostream>

#include "app/command_line.hpp"
#include "app/load_settings.hpp"

namespace eddy::app {
namespace {

int lint(const std::vector<std::string>& paths, const run_options& options) {
  int status = 0;
  for (const auto& path : paths) {
    config::diagnostics problems{path};
    load_settings(path, options.loading, options.data_dir, problems);
    std::cerr << problems.to_string();
    if (problems.has_errors()) status = 1;
  }
  return status;
}

}  // namespace

void add_lint(command_line& to) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  auto& command = to.add("lint", "Check configs; errors exit with 1, warnings with 0",
                         [paths, &to] { return lint(*paths, to.options); });
  command.add_option("config", *paths, "YAML or JSON files")->required();
  command.add_flag("--skip-env-var-check", to.options.loading.skip_env_var_check,
                   "Allow variables that are not set");
}

}  // namespace eddy::app
