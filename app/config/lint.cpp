#include "app/config/lint.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>

#include "app/config/load_settings.hpp"
#include "app/testing/target.hpp"
#include "app/testing/test_file.hpp"
#include "core/base/regex.hpp"
#include "core/config/secret_values.hpp"

namespace eddy::app {
namespace {

bool is_missing_file(const std::string& path) {
  std::error_code unknown;
  return !std::filesystem::exists(path, unknown) && !unknown;
}

/// Whether the problem is a missing file. Every field that reads a file reports "cannot read PATH".
bool blames_missing_file(const config::diagnostic& problem) {
  static const RE2 unreadable{R"((?:^|: )cannot read (?:file://)?(.+?)(?:: |$))"};
  std::string path;
  return !problem.path.empty() && partial_match(problem.message, unreadable, &path) &&
         is_missing_file(path);
}

/// Certificates are read only when eddy starts, so parsing does not notice a missing one.
void warn_of_missing_certificates(const config::node& written, const config::context& ctx) {
  constexpr std::array fields{"cert_file", "key_file", "client_ca_file", "root_cas_file"};
  if (std::ranges::find(fields, written.key) != fields.end() && written.is_scalar() &&
      !written.text.empty() && written.unset.empty() && is_missing_file(written.text)) {
    ctx.warning(written, fmt::format("cannot read {}: No such file or directory", written.text));
  }
  if (ctx.path() == "tests") return;
  for (std::size_t index = 0; const auto& child : written.children) {
    warn_of_missing_certificates(child,
                                 ctx.child(written.is_map() ? child.key : std::to_string(index++)));
  }
}

void add_leniently(const config::diagnostic& problem, config::diagnostics& to) {
  if (problem.level == config::severity::warning || blames_missing_file(problem)) {
    to.warning(problem.where, problem.path, problem.message);
  } else {
    to.error(problem.where, problem.path, problem.message);
  }
}

}  // namespace

config::diagnostics lint_pipeline(const std::string& path, const run_options& options) {
  config::diagnostics found;
  if (const auto root = config::load_file(path, options.loading, found)) {
    read_settings(*root, std::filesystem::path{path}.stem(), options.data_dir, found);
    warn_of_missing_certificates(*root, config::context{found});
  }
  config::diagnostics problems{path};
  problems.secrets()->add_all(*found.secrets());
  for (const auto& problem : found.sorted()) add_leniently(problem, problems);
  return problems;
}

void lint_tests(const std::string& path, const run_options& options,
                config::diagnostics& problems) {
  config::diagnostics repeated;
  config_cache configs{options.loading};
  for (const auto& test : read_tests(path, repeated)) {
    config::diagnostics found;
    read_target(test, path, configs, options.data_dir, found);
    problems.secrets()->add_all(*found.secrets());
    for (const auto& problem : found.sorted()) {
      // Problems inside the target's config are reported when that config is linted.
      const bool in_config = !problem.where.origin.empty() && problem.where.line != 0;
      if (!in_config) add_leniently(problem, problems);
    }
  }
}

}  // namespace eddy::app
