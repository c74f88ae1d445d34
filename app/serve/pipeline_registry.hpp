#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "app/run/deployer.hpp"
#include "app/serve/hosted_config.hpp"
#include "app/serve/pipeline_store.hpp"
#include "app/serve/route_registry.hpp"

namespace eddy::app {

/// Runs the published pipelines of `eddy serve`, and their older versions that are still draining.
///
/// Used on the control shard, by one command at a time for each pipeline. Methods throw on failure:
/// an `admin_error` if the pipeline is at fault.
class pipeline_registry {
 public:
  struct runtime_state {
    /// Empty for a pipeline that was never started.
    std::string state;
    std::string reason;
    /// The versions that are draining.
    std::vector<version_number> finishing;
  };

  pipeline_registry(deployer& runner, pipeline_store& store, route_registry& routes,
                    const process_settings& process)
      : deployer_{runner}, store_{store}, routes_{routes}, process_{process} {}

  /// Parses a config on the blocking pool. The result has no settings if the config has errors.
  future<hosted_config> read(std::string name, std::string text);

  /// Reserves a stored pipeline's routes, which answer 503 until it starts. Call this for every
  /// pipeline before the first `restore`.
  void mount_placeholder(const std::string& name, const stored_version& published);
  /// Starts the versions that were running when the process last exited. A failure is not thrown,
  /// but reported by `state_of`.
  future<void> restore(std::string name, std::optional<stored_version> published);

  /// Starts `config`, stores it as the published version and switches requests to it. Does not wait
  /// for the replaced version to deliver its journalled messages.
  future<version_number> switch_to(std::string name, settings config, stored_version version);

  /// Deletes a pipeline. Its versions keep running until they have drained.
  future<void> remove(std::string name);

  /// Stops the pipelines that have aborted.
  void stop_failed();
  /// Drops the pointers to all deployments, because the deployer is about to destroy them.
  void release_deployments();

  runtime_state state_of(const std::string& name) const;
  /// Returns the deployment that serves each pipeline, by name.
  std::vector<const deployment*> running() const;
  /// Newest first.
  std::vector<actors::recent_runs::run> runs_of(const std::string& name) const;

  /// Returns the process's metrics, `own`, merged with those of every pipeline. Thread-safe.
  std::string with_metrics(std::string_view own);

 private:
  struct pipeline_entry {
    deployer::shared_state shared;
    std::shared_ptr<usage_counter> callers = std::make_shared<usage_counter>();
    std::shared_ptr<actors::recent_runs> runs = std::make_shared<actors::recent_runs>();
    metrics::meter up;
    deployment* current = nullptr;
    version_number version = 0;
    /// Whether `current` is still taking over, and so must not be retired.
    bool switching = false;
    bool deleted = false;
    /// Why the published version is not running.
    std::string failure;
    /// Why an earlier version cannot drain.
    std::string drain_failure;
    /// The version of each deployment that serves or drains.
    std::multiset<version_number> running_versions;
  };

  pipeline_entry& find_or_add(const std::string& name);
  void forget_if_gone(const std::string& name);
  void track(const std::string& name, deployment& started, version_number number);
  future<version_number> start(std::string name, deployment& next, stored_version version);
  /// Starts the unfinished versions without listeners or sources, so that they drain their
  /// backlogs. Skips `except` and the versions that are already running.
  future<void> resume_unfinished(std::string name, version_number except);
  future<result<void>> resume(std::string name, stored_version version);
  void record_failure(const std::string& name, std::string_view what, const std::string& reason);

  deployer& deployer_;
  pipeline_store& store_;
  route_registry& routes_;
  const process_settings& process_;
  /// Metrics scrapes read `entries_` from other threads. Lock this to add or remove an entry.
  std::mutex mutex_;
  std::map<std::string, pipeline_entry> entries_;
};

}  // namespace eddy::app
