#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/serve/route_binding.hpp"
#include "core/async/scheduler.hpp"
#include "net/loop/thread_pool.hpp"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}  // namespace SQLite

namespace eddy::app {

/// Counts from 1 for each pipeline. 0 means no version.
using version_number = std::int64_t;

enum class draft_stage : std::uint8_t { saved, validated, tested };

struct stored_version {
  version_number number = 0;
  /// The config's text, with its variables unexpanded.
  std::string config;
  /// The version that this one replaced when it was first published. A rollback returns to it.
  version_number previous = 0;
  bool realtime = false;
  std::vector<route_binding> routes;
  /// When it was first published, since 1970. 0 if format 1 stored it.
  std::int64_t created_ms = 0;
};

struct stored_pipeline {
  std::string draft;
  draft_stage stage = draft_stage::saved;
  std::optional<stored_version> published;
};

struct log_entry {
  std::string pipeline;
  /// Whether the line records an admin command. Such lines have a limit of their own, so a flood of
  /// errors cannot evict them.
  bool event = false;
  std::string line;
};

inline constexpr std::size_t max_log_entries = 1000;

/// Stores drafts, versions and logs in SQLite. The methods block and may throw, so call them on
/// `thread()`.
class pipeline_store {
 public:
  explicit pipeline_store(const std::filesystem::path& data_dir);
  ~pipeline_store();

  net::thread_pool& thread() { return thread_; }

  /// Runs `work` on the store's thread. The awaiting coroutine resumes on `home`.
  template <class Function>
  offload<Function> submit(scheduler& home, Function work) {
    return {home, &thread_, std::move(work)};
  }

  /// Returns all pipeline names, including deleted pipelines that still have unfinished versions.
  std::vector<std::string> names();
  std::optional<stored_pipeline> find(const std::string& name);

  /// Saves the draft. If the text has changed, the draft's stage goes back to `saved`.
  void put_draft(const std::string& name, const std::string& text);
  void set_stage(const std::string& name, draft_stage stage);

  stored_version version(const std::string& name, version_number number);
  /// Unlike `version`, leaves out those of a deleted pipeline of this name.
  std::optional<stored_version> find_version(const std::string& name, version_number number);
  /// Returns the versions, newest first, with only `number`, `previous` and `created_ms`.
  std::vector<stored_version> list_versions(const std::string& name);
  /// Makes `next` the published version, and returns its number. A version numbered 0 gets a new
  /// number. If `journals` is true, the version counts as unfinished until `mark_finished`.
  version_number publish(const std::string& name, const stored_version& next, bool journals);
  /// Returns the versions that may still have journal entries, in the order in which they last
  /// served.
  std::vector<stored_version> unfinished(const std::string& name);
  void mark_finished(const std::string& name, version_number number);

  /// Deletes a pipeline. Its unfinished versions stay until they are marked finished.
  void remove(const std::string& name);

  void append(const std::vector<log_entry>& entries);
  /// Returns a pipeline's log lines, oldest first.
  std::vector<std::string> log_of(const std::string& name);

 private:
  void purge_deleted(const std::string& name);

  std::unique_ptr<SQLite::Database> db_;
  net::thread_pool thread_{1};
};

}  // namespace eddy::app
