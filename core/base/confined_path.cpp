#include "core/base/confined_path.hpp"

#include <algorithm>

namespace eddy {
namespace {

namespace fs = std::filesystem;

fs::path& protected_data_dir() {
  static fs::path folder;
  return folder;
}

/// Returns the absolute path with symbolic links resolved, or an empty path on failure.
fs::path real_path(const fs::path& path) {
  std::error_code failed;
  auto real = fs::weakly_canonical(fs::current_path(failed) / path, failed);
  // A link that is still unresolved is dangling. Writing to it could create a file anywhere.
  if (failed || fs::is_symlink(real, failed)) return {};
  return real;
}

/// Returns the first component of `file` below `folder`. Empty if the file is not under the folder.
std::string first_component(const fs::path& folder, const fs::path& file) {
  const auto steps = file.lexically_relative(real_path(folder));
  return steps.empty() || *steps.begin() == ".." ? "" : steps.begin()->string();
}

/// Matches by name, because the data directory is often the working directory and may hold the
/// user's files too.
bool is_stored_by_eddy(const fs::path& file) {
  if (protected_data_dir().empty()) return false;
  const auto name = first_component(protected_data_dir(), file);
  const auto extension = fs::path{name}.extension().string();
  return name == "users" || name == "cursors" || name == "kafka-in-flight" ||
         name == "admin.token" || name == "dead-letters.jsonl" || extension == ".lock" ||
         extension == ".db" || extension.starts_with(".db-") || name.starts_with("journal.db.");
}

}  // namespace

void protect_data_dir(const fs::path& data_dir) { protected_data_dir() = data_dir; }

result<fs::path> confine_path(const fs::path& base, const fs::path& computed,
                              std::span<const std::string> roots) {
  const auto refuse = [](const char* why) {
    return fail(fault::invalid, std::string{"a path that is computed from a message "} + why);
  };
  if (std::ranges::find(computed, "..") != computed.end()) return refuse("must not have a .. step");
  auto file = real_path(base / computed);
  const auto holds_file = [&](const fs::path& root) {
    return !first_component(root, file).empty();
  };
  if (file.empty() ||
      !(holds_file(base) || holds_file(".") || std::ranges::any_of(roots, holds_file))) {
    return refuse("must stay under the working directory or file_roots");
  }
  if (is_stored_by_eddy(file)) return refuse("must not name one of eddy's own files");
  return file;
}

}  // namespace eddy
