#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/diagnostics.hpp"
#include "core/config/environment.hpp"
#include "core/config/node.hpp"

/// Loads a config file into a tree, with its variables, overrides and resource files.
namespace eddy::config {

inline constexpr std::size_t max_config_bytes = std::size_t{4} << 20U;

struct load_options {
  /// The arguments of `-s`, each `path=value`, applied in order.
  std::vector<std::string> overrides;
  /// The arguments of `-r`: files whose `*_resources` lists join those of the config.
  std::vector<std::string> resource_files;
  /// Whether to allow unset variables. A value that holds one is never checked.
  bool skip_env_var_check = false;
  environment variables = process_environment;
};

/// Turns YAML or JSON into a tree. An Expanso job becomes its pipeline, with the job's `name` as
/// a top-level key. Under `tests`, variables stay as they are written.
///
/// Returns nothing after a fatal error. Other errors, such as a repeated key or an unset variable,
/// still return a tree, so check `problems` before running it.
std::optional<node> load_text(std::string_view text, const load_options& options,
                              diagnostics& problems);

std::optional<node> load_file(const std::string& path, const load_options& options,
                              diagnostics& problems);

/// Like `load_file`, for a file other than the main config. Every position in the tree names
/// `path`.
std::optional<node> load_other_file(const std::string& path, const load_options& options,
                                    diagnostics& problems);

}  // namespace eddy::config
