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

/// The pipelines that are published, and the versions of them that still finish their work.
///
/// Used on the control shard, for one command on each pipeline at a time. A method that fails
/// throws, a `refusal` if the pipeline is the cause.
class pipeline_registry {
 public:
  struct condition {
    /// Empty for a pipeline that was never started.
    std::string state;
    std::string reason;
    /// Versions that take no new work, and still have some.
    std::vector<version_number> finishing;
  };

  pipeline_registry(deployer& runner, pipeline_store& store, route_registry& listener_configs,
                    const process_settings& process)
      : deployer_{runner}, store_{store}, listeners_{listener_configs}, process_{process} {}

  /// Reads a config away from the shards. It has errors if it comes back without settings.
  future<hosted_config> read(std::string name, std::string text);

  /// Keeps the paths of a stored pipeline for it. Call it for all of them before any `restore`.
  void hold(const std::string& name, const stored_version& published);
  /// Starts what ran when the process ended. A failure is kept as the pipeline's condition.
  future<void> restore(std::string name, std::optional<stored_version> published);

  /// Starts `config`, stores it as the published version and switches to it. It does not wait for
  /// the journalled work of the one that it replaces.
  future<version_number> switch_to(std::string name, settings config, stored_version version);

  /// Deletes a pipeline. Its versions go on until their work is done.
  future<void> remove(std::string name);

  /// Stops those that have aborted.
  void stop_failed();
  /// Leaves every deployment to the deployer, which is about to shut down.
  void let_go();

  condition condition_of(const std::string& name) const;

  /// Adds every pipeline's series to the process's own. Safe from any thread.
  std::string with_metrics(std::string_view own);

 private:
  struct member {
    deployer::terms shared;
    std::shared_ptr<usage_counter> callers = std::make_shared<usage_counter>();
    metrics::meter up;
    deployment* current = nullptr;
    version_number version = 0;
    /// Whether `current` is still taking over, and so must not be retired.
    bool switching = false;
    bool deleted = false;
    /// Why the published version is not running.
    std::string failure;
    /// Why an earlier one cannot finish its work.
    std::string stuck;
    /// The version of each deployment that serves or drains.
    std::multiset<version_number> alive;
  };

  member& enrol(const std::string& name);
  void forget_if_gone(const std::string& name);
  void track(const std::string& name, deployment& started, version_number number);
  future<version_number> start(std::string name, deployment& next, stored_version version);
  /// Starts, without listeners or sources, each unfinished version but `except` that is not alive.
  future<void> resume_unfinished(std::string name, version_number except);
  future<result<void>> resume(std::string name, stored_version version);
  void note_failure(const std::string& name, std::string_view what, const std::string& reason);

  deployer& deployer_;
  pipeline_store& store_;
  route_registry& listeners_;
  const process_settings& process_;
  /// Scrapes read `members_` under it, so adding and removing take it too.
  std::mutex mutex_;
  std::map<std::string, member> members_;
};

}  // namespace eddy::app
