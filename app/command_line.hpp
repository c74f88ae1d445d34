#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "app/options.hpp"

namespace eddy::app {

/// The program's commands, and the flags that they share.
class command_line {
 public:
  /// Runs once every flag has been read, and returns the exit status.
  using action = std::function<int()>;

  command_line();

  /// A command of `parent`, or else of the program.
  CLI::App& add(const std::string& name, const std::string& summary, action run,
                CLI::App* parent = nullptr);
  /// A command that only has others below it.
  CLI::App& add_group(const std::string& name, const std::string& summary);

  /// A command's own arguments, and the config that `-c` names, if any.
  std::vector<std::string> with_config(std::vector<std::string> paths) const;

  int dispatch(int argc, char** argv);

  run_options options;

 private:
  CLI::App parser_{"eddy: an HTTP processing proxy", "eddy"};
  std::vector<std::pair<const CLI::App*, action>> actions_;
};

/// Written by the build: it calls `add_NAME` of each commands/NAME.cpp.
void add_all_commands(command_line& to);

}  // namespace eddy::app
