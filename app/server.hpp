#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "core/config/load.hpp"

namespace eddy::app {

struct run_options {
  std::string config_path;
  config::load_options loading;
  std::size_t shards = 1;
  std::filesystem::path data_dir;
};

/// Runs a config until its input ends or a signal comes, reloading it on SIGHUP.
/// Returns the exit status, or ends the process itself if work had to be abandoned.
int run(const run_options& options);

}  // namespace eddy::app
