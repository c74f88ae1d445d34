#pragma once

#include <filesystem>

#include "core/base/file_descriptor.hpp"

/// The two locks on a journal, and replacing its file. Every function throws on failure.
namespace eddy::store {

/// Takes the lock that lets one process deliver. Returns no descriptor if another holds it.
file_descriptor try_lock_delivery(const std::filesystem::path& journal);

/// The lock that every connection to a journal shares. Whoever holds it alone may read the files
/// without SQLite, or replace them.
class usage_lock {
 public:
  explicit usage_lock(const std::filesystem::path& journal);

  bool try_exclusive();
  /// Waits for any exclusive holder.
  void share();

 private:
  file_descriptor file_;
};

/// Returns true if a program that takes no `usage_lock`, such as eddy 0.1, has the journal open.
/// Needs the exclusive `usage_lock`.
bool has_other_user(const std::filesystem::path& journal);

/// Returns an unused name under which to build the journal's replacement.
std::filesystem::path start_replacement(const std::filesystem::path& journal);
/// Syncs the replacement, and decides that it takes the journal's place, even after a crash.
void commit_replacement(const std::filesystem::path& journal);
/// Moves a committed replacement into place, if there is one. Needs the exclusive `usage_lock`.
void finish_replacement(const std::filesystem::path& journal);

}  // namespace eddy::store
