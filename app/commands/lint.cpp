#include "app/config/lint.hpp"

#include <iostream>

#include "app/command_line.hpp"
#include "app/config/paths.hpp"

namespace eddy::app {
namespace {

int lint_all(const std::vector<std::string>& arguments, const run_options& options) {
  if (arguments.empty()) {
    throw std::invalid_argument{"name a config to check, as in: eddy lint pipeline.yaml"};
  }
  const auto paths = config_paths(arguments);
  if (paths.empty()) throw std::invalid_argument{"no configs were found"};
  int status = 0;
  for (const auto& path : paths) {
    auto problems = lint_pipeline(path, options);
    // Linting the tests reads the config again, which is impossible if it came from a pipe.
    if (!problems.has_errors() && std::filesystem::is_regular_file(path)) {
      lint_tests(path, options, problems);
    }
    std::cerr << problems.to_string();
    if (problems.has_errors()) status = 1;
  }
  return status;
}

}  // namespace

void add_lint(command_line& to) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  auto& command = to.add("lint", "Check configs; errors exit with 1, warnings with 0",
                         [paths, &to] { return lint_all(to.with_config(*paths), to.options); });
  command.add_option("config", *paths, "YAML or JSON files, folders, patterns, or ./... for all");
  command.add_flag("--skip-env-var-check", to.options.loading.skip_env_var_check,
                   "Allow variables that are not set");
}

}  // namespace eddy::app
