#include "app/testing/test_file.hpp"

#include <array>
#include <filesystem>

#include "core/base/read_file.hpp"

namespace eddy::app {
namespace {

constexpr std::array<std::string_view, 2> test_suffixes{"_bento_test", "_benthos_test"};

std::string with_stem(std::filesystem::path file, const std::string& stem) {
  return file.replace_filename(stem + file.extension().string());
}

/// Returns whether a file has tests. A folder search also finds unrelated YAML that may not parse,
/// so a file that does not parse counts only if it mentions `input_batch`.
bool holds_tests(const std::string& path) {
  config::diagnostics ignored;
  if (const auto root = config::load_file(path, {}, ignored)) return root->find("tests") != nullptr;
  const auto text = read_file(path);
  return !text || text->find("input_batch") != std::string::npos;
}

}  // namespace

std::string config_under_test(const std::string& path) {
  const auto stem = std::filesystem::path{path}.stem().string();
  for (const auto suffix : test_suffixes) {
    if (stem.ends_with(suffix)) return with_stem(path, stem.substr(0, stem.size() - suffix.size()));
  }
  return path;
}

std::vector<std::string> test_files_of(const std::string& config) {
  std::vector<std::string> files;
  if (std::filesystem::exists(config) && holds_tests(config)) files.push_back(config);
  for (const auto suffix : test_suffixes) {
    auto sibling = with_stem(config, std::filesystem::path{config}.stem().string().append(suffix));
    if (std::filesystem::exists(sibling)) files.push_back(std::move(sibling));
  }
  return files;
}

std::vector<test_case> read_tests(const std::string& path, config::diagnostics& problems) {
  const auto root = config::load_file(path, {.skip_env_var_check = true}, problems);
  if (!root) return {};
  const auto* written = root->find("tests");
  std::vector<test_case> cases;
  if (written == nullptr) {
    problems.error(root->where, {}, "expected a list of tests under the key \"tests\"");
  } else if (!config::read_entry(*written, cases, config::context{problems})) {
    cases.clear();
  }
  return cases;
}

std::string resolve_test_path(const std::string& test_file, const std::string& name) {
  return (std::filesystem::path{test_file}.parent_path() / name).lexically_normal();
}

}  // namespace eddy::app
