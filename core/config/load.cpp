#include "core/config/load.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "core/config/expander.hpp"
#include "core/config/job.hpp"
#include "core/config/override.hpp"
#include "core/config/source_text.hpp"
#include "core/config/units.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {
namespace {

void report_unset(const node& value, const std::string& path, diagnostics& problems) {
  for (const auto& [name, where] : value.unset) {
    problems.error(where, path,
                   fmt::format("environment variable {0} is not set; set it, or write "
                               "${{{0}:default}}, or ${{{{{0}}}}} for the text itself",
                               name));
  }
  for (std::size_t index = 0; const auto& child : value.children) {
    report_unset(child, join_path(path, value.is_map() ? child.key : std::to_string(index++)),
                 problems);
  }
}

/// Stops one byte past the limit, and does not ask for the size, which a pipe lacks.
std::optional<std::string> read_file(const std::string& path, diagnostics& problems) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rbe")};
  if (file) {
    const auto buffer = std::make_unique_for_overwrite<char[]>(max_config_bytes + 1);
    const auto size = std::fread(buffer.get(), 1, max_config_bytes + 1, file.get());
    if (std::ferror(file.get()) == 0) return std::string{buffer.get(), size};
  }
  problems.error({}, {}, "cannot read the config: " + std::generic_category().message(errno));
  return std::nullopt;
}

}  // namespace

std::optional<node> load_text(std::string_view text, const load_options& options,
                              diagnostics& problems) {
  if (text.size() > max_config_bytes) {
    problems.error({}, {}, "the config is larger than " + format_size(max_config_bytes));
    return std::nullopt;
  }
  const source_text source{text};
  auto root = parse_yaml(source, expander{source, options.variables}, problems);
  if (root) root = unwrap_job(std::move(*root), problems);
  if (!root) return std::nullopt;

  for (const auto& assignment : options.overrides) apply_override(*root, assignment, problems);
  if (root->is_null()) {
    problems.error({}, {}, "the config is empty");
    return std::nullopt;
  }
  // Last, because a value that a flag replaced does not need its variables.
  if (!options.skip_env_var_check) report_unset(*root, {}, problems);
  return root;
}

std::optional<node> load_file(const std::string& path, const load_options& options,
                              diagnostics& problems) {
  const auto text = read_file(path, problems);
  return text ? load_text(*text, options, problems) : std::nullopt;
}

}  // namespace eddy::config
