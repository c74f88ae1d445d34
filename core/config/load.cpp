#include "core/config/load.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "core/base/read_file.hpp"
#include "core/config/expander.hpp"
#include "core/config/job.hpp"
#include "core/config/override.hpp"
#include "core/config/secret_values.hpp"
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

std::optional<node> parse_pipeline(const source_text& source, const environment& variables,
                                   diagnostics& problems) {
  const expander expanding{source, variables, *problems.secrets()};
  auto root = parse_yaml(source, &expanding, problems);
  return root ? unwrap_job(std::move(*root), problems) : std::nullopt;
}

/// Undoes variable expansion under `tests`. A test's messages are data, in which `${NAME}` is text.
void restore_tests(node& root, const source_text& source) {
  auto* tests = root.find("tests");
  if (tests == nullptr) return;
  diagnostics repeated;
  auto verbatim = parse_pipeline(source, {}, repeated);
  if (auto* written = verbatim ? verbatim->find("tests") : nullptr) *tests = std::move(*written);
}

void set_origin(node& value, const std::string& path) {
  const auto name = [&](position& where) {
    if (where.origin.empty()) where.origin = origin_name{path};
  };
  name(value.where);
  name(value.key_where);
  for (auto& variable : value.unset) name(variable.where);
  for (auto& child : value.children) set_origin(child, path);
}

void add_resources(node& root, node list, diagnostics& problems) {
  auto* own = root.find(list.key);
  if (!list.key.ends_with("_resources")) {
    problems.error(list.key_where, list.key,
                   "a file given with -r holds only lists such as processor_resources");
  } else if (!list.is_list()) {
    problems.error(list.where, list.key, fmt::format("expected a list, not {}", shown(list)));
  } else if (own == nullptr) {
    root.children.push_back(std::move(list));
  } else if (own->is_null()) {
    *own = std::move(list);
  } else if (own->is_list()) {
    std::ranges::move(list.children, std::back_inserter(own->children));
  }
}

void add_resource_files(node& root, const load_options& options, diagnostics& problems) {
  // Unset variables are reported once, for the whole tree.
  const load_options alone{.skip_env_var_check = true, .variables = options.variables};
  for (const auto& path : options.resource_files) {
    auto file = load_other_file(path, alone, problems);
    if (!file) continue;
    if (!file->is_map()) {
      problems.error(
          file->where, {},
          fmt::format("expected lists such as processor_resources, not {}", shown(*file)));
      continue;
    }
    for (auto& list : file->children) {
      if (list.key != "tests" && !list.is_null()) add_resources(root, std::move(list), problems);
    }
  }
}

}  // namespace

std::optional<node> load_text(std::string_view text, const load_options& options,
                              diagnostics& problems) {
  if (text.size() > max_config_bytes) {
    problems.error({}, {}, "the config is larger than " + format_size(max_config_bytes));
    return std::nullopt;
  }
  const source_text source{text};
  auto root = parse_pipeline(source, options.variables, problems);
  if (!root) return std::nullopt;
  restore_tests(*root, source);

  for (const auto& assignment : options.overrides) apply_override(*root, assignment, problems);
  if (root->is_null()) {
    problems.error({}, {}, "the config is empty");
    return std::nullopt;
  }
  problems.secrets()->add_fields(*root);
  if (root->is_map()) add_resource_files(*root, options, problems);
  // This comes last, because a value that `-s` replaced does not need its variables.
  if (!options.skip_env_var_check) report_unset(*root, {}, problems);
  return root;
}

std::optional<node> load_file(const std::string& path, const load_options& options,
                              diagnostics& problems) {
  const auto text = read_bounded(path, max_config_bytes);
  if (!text) {
    problems.error({}, {}, "cannot read the config: " + text.error().summary);
    return std::nullopt;
  }
  // A pattern after -r may well match the file that is being tested or checked.
  auto others = options;
  std::erase_if(others.resource_files, [&](const std::string& file) {
    std::error_code unknown;
    return std::filesystem::equivalent(file, path, unknown);
  });
  return load_text(*text, others, problems);
}

std::optional<node> load_other_file(const std::string& path, const load_options& options,
                                    diagnostics& problems) {
  diagnostics own;
  auto root = load_file(path, options, own);
  problems.secrets()->add_all(*own.secrets(), path);
  for (auto& problem : own.sorted()) {
    if (problem.where.origin.empty()) problem.where.origin = origin_name{path};
    problems.error(problem.where, std::move(problem.path), std::move(problem.message));
  }
  if (root) set_origin(*root, path);
  return root;
}

}  // namespace eddy::config
