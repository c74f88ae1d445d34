#include <iostream>

#include <CLI/CLI.hpp>

#include "app/cores.hpp"
#include "app/load_settings.hpp"
#include "app/reference.hpp"
#include "app/server.hpp"

namespace {

using namespace eddy;

int lint(const std::vector<std::string>& paths, const app::run_options& options) {
  int status = 0;
  for (const auto& path : paths) {
    config::diagnostics problems{path};
    app::load_settings(path, options.loading, options.data_dir, problems);
    std::cerr << problems.to_string();
    if (problems.has_errors()) status = 1;
  }
  return status;
}

int dispatch(int argc, char** argv) {
  app::run_options options{.shards = app::usable_cores(), .data_dir = "eddy-data"};
  std::vector<std::string> lint_paths;

  CLI::App cli{"eddy: an HTTP processing proxy", "eddy"};
  cli.set_version_flag("--version", "eddy " EDDY_VERSION);
  cli.require_subcommand(0, 1);
  // The flags mean the same before and after a command.
  cli.fallthrough();
  auto* config_flag = cli.add_option("-c,--config", options.config_path, "Run this config");
  cli.add_option("-s,--set", options.loading.overrides, "Override a field, as in http.address=:80")
      ->type_name("PATH=VALUE")
      ->allow_extra_args(false);
  cli.add_option("--threads", options.shards, "Shards to run; the default is one for each core")
      ->envname("EDDY_THREADS")
      ->check(CLI::Range(1, 1024));
  cli.add_option("--data-dir", options.data_dir, "Where to store data; created when needed")
      ->envname("EDDY_DATA_DIR")
      ->type_name("DIR")
      ->default_str("eddy-data");

  auto* run = cli.add_subcommand("run", "Run a config until its input ends or a signal comes");
  run->add_option("config", options.config_path, "A YAML or JSON file");
  run->footer("It also takes -s PATH=VALUE, --threads N and --data-dir DIR; see eddy --help.");
  auto* check = cli.add_subcommand("lint", "Check configs; errors exit with 1, warnings with 0");
  check->add_option("config", lint_paths, "YAML or JSON files")->required();
  check->add_flag("--skip-env-var-check", options.loading.skip_env_var_check,
                  "Allow variables that are not set");
  auto* list = cli.add_subcommand("list", "Print every component and field, as Markdown");

  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& wrong) {
    return cli.exit(wrong) == 0 ? 0 : 1;
  }
  if (*check) return lint(lint_paths, options);
  if (*list) {
    std::cout << app::reference();
    return 0;
  }
  if (options.config_path.empty()) {
    std::cerr << (*run || *config_flag
                      ? "eddy: name a config to run, as in: eddy run pipeline.yaml\n"
                      : cli.help());
    return 1;
  }
  return app::run(options);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& thrown) {
    std::cerr << "eddy: " << thrown.what() << '\n';
    return 1;
  }
}
