#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/diagnostics.hpp"
#include "core/config/environment.hpp"
#include "core/config/node.hpp"

namespace eddy::config {

inline constexpr std::size_t max_config_bytes = std::size_t{4} << 20U;

struct load_options {
  /// The arguments of `-s`, each `path=value`, applied in order.
  std::vector<std::string> overrides;
  /// The arguments of `-r`: files whose `*_resources` lists join those of the config.
  std::vector<std::string> resource_files;
  /// Whether an unset variable goes unreported. The value that holds it is not checked either way.
  bool skip_env_var_check = false;
  environment variables = process_environment;
};

/// Turns YAML or JSON into a tree. An Expanso job becomes its pipeline, with the job's `name` as
/// a top-level key. Under `tests`, variables stay as they are written.
///
/// Returns nothing when there is no tree to check. After lesser errors, such as a repeated key or
/// an unset variable, it still returns one, so ask `problems` before running it.
std::optional<node> load_text(std::string_view text, const load_options& options,
                              diagnostics& problems);

std::optional<node> load_file(const std::string& path, const load_options& options,
                              diagnostics& problems);

/// As `load_file`, for a file other than that of `problems`: every position in the tree names it.
std::optional<node> load_other_file(const std::string& path, const load_options& options,
                                    diagnostics& problems);

}  // namespace eddy::config
