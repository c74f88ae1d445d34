#include "plugins/lib/scanning/globs.hpp"

#include <filesystem>
#include <set>

#include <fnmatch.h>

namespace eddy::scanning {
namespace {

namespace fs = std::filesystem;

void find_matches(const fs::path& place, std::span<const std::string> steps,
                  std::set<std::string>& found) {
  std::error_code ignored;
  if (steps.empty()) {
    if (fs::exists(place, ignored) && !fs::is_directory(place, ignored)) found.insert(place);
    return;
  }
  const auto& step = steps.front();
  if (!has_wildcards(step)) return find_matches(place / step, steps.subspan(1), found);

  const auto directory = place.empty() ? "." : place;
  if (!fs::is_directory(directory, ignored)) return;
  if (step == "**") find_matches(place, steps.subspan(1), found);
  for (const auto& entry : fs::directory_iterator{directory}) {
    const auto name = entry.path().filename();
    if (step == "**") {
      // Do not follow symbolic links, which could form a cycle.
      if (!entry.is_symlink(ignored)) find_matches(place / name, steps, found);
    } else if (::fnmatch(step.c_str(), name.c_str(), 0) == 0) {
      find_matches(place / name, steps.subspan(1), found);
    }
  }
}

std::set<std::string> matches_of(const std::string& pattern) {
  if (!has_wildcards(pattern)) return {pattern};
  std::vector<std::string> steps;
  for (const std::string step : fs::path{pattern}.lexically_normal()) {
    // `**.csv` is short for `**/*.csv`.
    const bool shorthand = step.starts_with("**") && step != "**";
    if (shorthand) steps.emplace_back("**");
    steps.push_back(step.substr(shorthand ? 1 : 0));
  }
  if (steps.back() == "**") steps.emplace_back("*");
  std::set<std::string> found;
  find_matches({}, steps, found);
  return found;
}

}  // namespace

bool has_wildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

std::vector<std::string> expand_globs(std::span<const std::string> patterns) {
  std::vector<std::string> paths;
  std::set<fs::path> seen;
  for (const auto& pattern : patterns) {
    std::error_code ignored;
    const bool is_a_name = fs::exists(pattern, ignored);
    for (const auto& path : is_a_name ? std::set{pattern} : matches_of(pattern)) {
      if (seen.insert(fs::path{path}.lexically_normal()).second) paths.push_back(path);
    }
  }
  return paths;
}

}  // namespace eddy::scanning
