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

/// From 1, for each pipeline. 0 is none.
using version_number = std::int64_t;

enum class draft_stage : std::uint8_t { saved, validated, tested };

struct stored_version {
  version_number number = 0;
  /// As it was written, with its variables unexpanded.
  std::string config;
  /// The one that it replaced when it was first published.
  version_number previous = 0;
  bool realtime = false;
  std::vector<route_binding> routes;
};

struct stored_pipeline {
  std::string draft;
  draft_stage stage = draft_stage::saved;
  std::optional<stored_version> published;
};

struct log_entry {
  std::string pipeline;
  /// What a command did. These are bounded apart, so that a flood of errors leaves them.
  bool event = false;
  std::string line;
};

inline constexpr std::size_t kept_log_entries = 1000;

/// Drafts, versions and logs, on disk. Its methods block and may throw: call them on `thread`.
class pipeline_store {
 public:
  explicit pipeline_store(const std::filesystem::path& data_dir);
  ~pipeline_store();

  net::thread_pool& thread() { return thread_; }

  /// Awaits `work`, which may use the store.
  template <class Function>
  offload<Function> ask(scheduler& home, Function work) {
    return {home, &thread_, std::move(work)};
  }

  /// With those that are deleted and still have unfinished versions.
  std::vector<std::string> names();
  std::optional<stored_pipeline> find(const std::string& name);

  /// A draft that changes is merely saved again.
  void put_draft(const std::string& name, const std::string& text);
  void set_stage(const std::string& name, draft_stage stage);

  stored_version version(const std::string& name, version_number number);
  /// Makes it the published one, as a new version if it has no number. One that `journals` is
  /// unfinished from now until `note_finished`.
  version_number publish(const std::string& name, const stored_version& next, bool journals);
  /// In the order in which they last served.
  std::vector<stored_version> unfinished(const std::string& name);
  void note_finished(const std::string& name, version_number number);

  /// Unfinished versions stay until they are finished.
  void remove(const std::string& name);

  void append(const std::vector<log_entry>& entries);
  /// The oldest first.
  std::vector<std::string> log_of(const std::string& name);

 private:
  void sweep(const std::string& name);

  std::unique_ptr<SQLite::Database> db_;
  net::thread_pool thread_{1};
};

}  // namespace eddy::app
