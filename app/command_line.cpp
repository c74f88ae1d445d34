#include "app/command_line.hpp"

#include <algorithm>
#include <iostream>

#include "app/config/env_file.hpp"
#include "app/config/paths.hpp"
#include "app/run/cores.hpp"
#include "app/run/run.hpp"

namespace eddy::app {
namespace {

bool looks_like_config(const std::string& word) {
  return word.ends_with(".yaml") || word.ends_with(".yml") || word.ends_with(".json");
}

}  // namespace

command_line::command_line() : options{.shards = usable_cores(), .data_dir = "eddy-data"} {
  parser_.set_version_flag("-v,--version", "eddy " EDDY_VERSION);
  parser_.require_subcommand(0, 1);
  // The flags mean the same before and after a command.
  parser_.fallthrough();
  parser_.add_option("-c,--config", options.config_path,
                     "The config to run, lint or test, or to reach Kafka with");
  parser_
      .add_option("-s,--set", options.loading.overrides, "Override a field, as in http.address=:80")
      ->type_name("PATH=VALUE")
      ->allow_extra_args(false);
  parser_
      .add_option_function<std::vector<std::string>>(
          "-r,--resources",
          [this](const auto& patterns) { options.loading.resource_files = config_paths(patterns); },
          "Add the resources of this file, or of those that a pattern matches")
      ->type_name("FILE")
      ->allow_extra_args(false);
  parser_
      .add_option_function<std::vector<std::string>>(
          "-e,--env-file", [](const auto& paths) { std::ranges::for_each(paths, import_env_file); },
          "Set the environment variables of a file of NAME=value lines")
      ->type_name("FILE")
      ->allow_extra_args(false);
  parser_
      .add_option_function<std::string>(
          "--log.level",
          [this](const auto& level) {
            options.loading.overrides.push_back("logger.level=" + level);
          },
          "Override logger.level")
      ->type_name("LEVEL");
  parser_
      .add_option("--threads", options.shards, "Shards to run; the default is one for each core")
      ->envname("EDDY_THREADS")
      ->check(CLI::Range(1, 1024));
  parser_.add_option("--data-dir", options.data_dir, "Where to store data; created when needed")
      ->envname("EDDY_DATA_DIR")
      ->type_name("DIR")
      ->default_str("eddy-data");
}

CLI::App& command_line::add(const std::string& name, const std::string& summary, action run,
                            CLI::App* parent) {
  auto* command = (parent != nullptr ? *parent : parser_).add_subcommand(name, summary);
  actions_.emplace_back(command, std::move(run));
  return *command;
}

CLI::App& command_line::add_group(const std::string& name, const std::string& summary) {
  return *parser_.add_subcommand(name, summary)->require_subcommand(1);
}

std::vector<std::string> command_line::with_config(std::vector<std::string> paths) const {
  if (!options.config_path.empty()) paths.push_back(options.config_path);
  return paths;
}

int command_line::failure_status() const {
  for (const auto& [command, status] : failure_statuses_) {
    if (*command) return status;
  }
  return 1;
}

int command_line::dispatch(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const std::exception& thrown) {
    std::cerr << "eddy: " << thrown.what() << '\n';
    return failure_status();
  }
}

int command_line::parse_and_run(int argc, char** argv) {
  try {
    parser_.parse(argc, argv);
  } catch (const CLI::ParseError& wrong) {
    if (parser_.exit(wrong) == 0) return 0;
    const auto unread = parser_.remaining();
    if (parser_.get_subcommands().empty() && !unread.empty() && looks_like_config(unread.front())) {
      std::cerr << "To run this config, type: eddy run " << unread.front() << '\n';
    }
    return failure_status();
  }
  for (const auto& [command, act] : actions_) {
    if (*command) return act();
  }
  if (!options.config_path.empty()) return run(options);
  std::cerr << parser_.help();
  return 1;
}

}  // namespace eddy::app
