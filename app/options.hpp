#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "core/config/load.hpp"

namespace eddy::app {

/// The values of the flags that all commands share.
struct run_options {
  std::string config_path;
  /// A config that a command has built from its flags. `config_path` then only names it.
  std::string config_text;
  config::load_options loading;
  std::size_t shards = 1;
  std::filesystem::path data_dir;
  /// Where `eddy run` serves the admin API. Empty for nowhere.
  std::string admin;
};

}  // namespace eddy::app
