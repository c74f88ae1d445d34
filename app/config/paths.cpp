#include "app/config/paths.hpp"

#include <filesystem>
#include <set>
#include <stdexcept>

#include <fnmatch.h>

namespace eddy::app {
namespace {

using std::filesystem::path;
using path_set = std::set<path>;

/// Lists a folder as a shell's `*` does, without hidden files and folders.
path_set entries_of(const path& folder) {
  path_set found;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator{folder / ".", unreadable}) {
    const auto name = entry.path().filename();
    if (!name.native().starts_with('.')) found.insert(folder / name);
  }
  return found;
}

void add_folders_below(const path& folder, path_set& found) {
  found.insert(folder);
  for (const auto& entry : entries_of(folder)) {
    if (is_directory(symlink_status(entry))) add_folders_below(entry, found);
  }
}

bool is_pattern(const path& text) {
  return text.native().find_first_of("*?[") != std::string::npos;
}

path_set files_matching(const path& pattern) {
  path_set reached{path{}};
  for (const auto& step : pattern) {
    path_set next;
    for (const auto& folder : reached) {
      if (step == "**") {
        add_folders_below(folder, next);
      } else if (!is_pattern(step)) {
        next.insert(folder / step);
      } else {
        for (const auto& entry : entries_of(folder)) {
          if (::fnmatch(step.c_str(), entry.filename().c_str(), 0) == 0) next.insert(entry);
        }
      }
    }
    reached = std::move(next);
  }
  std::erase_if(reached, [](const path& one) { return !is_regular_file(one); });
  return reached;
}

path_set yaml_files_in(const path_set& folders) {
  path_set found;
  for (const auto& folder : folders) {
    for (const auto& entry : entries_of(folder)) {
      const bool yaml = entry.extension() == ".yaml" || entry.extension() == ".yml";
      if (yaml && is_regular_file(entry)) found.insert(entry);
    }
  }
  return found;
}

path_set files_named_by(const path& argument) {
  if (argument.filename() == "...") {
    const auto top = argument.parent_path();
    if (!is_directory(top / ".")) throw std::invalid_argument{top.string() + " is not a folder"};
    path_set folders;
    add_folders_below(top, folders);
    return yaml_files_in(folders);
  }
  if (is_directory(argument)) return yaml_files_in({argument});
  if (!exists(argument) && is_pattern(argument)) return files_matching(argument);
  return {argument};
}

}  // namespace

std::vector<std::string> config_paths(const std::vector<std::string>& arguments) {
  std::vector<std::string> files;
  path_set seen;
  for (const auto& argument : arguments) {
    for (const auto& file : files_named_by(argument)) {
      if (seen.insert(file.lexically_normal()).second) files.push_back(file.lexically_normal());
    }
  }
  return files;
}

}  // namespace eddy::app
