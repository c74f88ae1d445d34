#pragma once

#include <set>
#include <string>

#include "app/serve/event_log.hpp"
#include "app/serve/pipeline_registry.hpp"
#include "app/serve/test_run.hpp"

namespace eddy::app {

/// The server's side of the `eddy pipeline` commands. It decides when each command is allowed.
///
/// Each command returns the admin API's JSON, or throws an `admin_error`. Commands that change a
/// pipeline run one at a time for that pipeline, and never wait for another pipeline. Used only on
/// the control shard.
class lifecycle {
 public:
  /// `base_url` is where callers reach the shared listener.
  lifecycle(deployer& runner, pipeline_store& store, pipeline_registry& running, event_log& events,
            std::string base_url)
      : deployer_{runner},
        store_{store},
        pipelines_{running},
        events_{events},
        base_url_{std::move(base_url)} {}

  /// Starts all stored pipelines concurrently, without waiting for them to come up.
  future<void> restore();
  /// Returns true if no pipeline is being changed or restored.
  bool idle() const { return busy_.empty(); }

  future<value> list();
  future<value> draft(std::string name);
  future<value> put(std::string name, std::string text);
  future<value> validate(std::string name);
  /// Does not throw if the test fails. The result then has a `detail` member with the reason.
  future<value> test(std::string name, test_run_request request);
  /// Unless `reviewed` is empty, it must be the draft's text.
  future<value> publish(std::string name, std::string reviewed);
  /// Without a `number`, returns to the version that the published one replaced.
  future<value> rollback(std::string name, std::optional<version_number> number);
  future<value> restart(std::string name);
  future<value> remove(std::string name);
  future<value> urls(std::string name);
  future<value> logs(std::string name);
  future<value> versions(std::string name);
  future<value> version(std::string name, version_number number);
  /// Lists the recent runs whose ID starts with `prefix`.
  future<value> runs(std::string name, std::string prefix);
  future<value> run(std::string name, std::string id);

 private:
  /// Excludes other commands on one pipeline until it is destroyed.
  using command_lock = std::shared_ptr<void>;

  future<command_lock> lock_pipeline(std::string name);
  detached restore_one(std::string name, std::optional<stored_version> published,
                       command_lock held);
  /// Reads a pipeline from the store. Throws a 404 if there is none.
  future<stored_pipeline> load(std::string name);
  /// Throws a 404 if there is no such version.
  future<stored_version> load_version(std::string name, version_number number);
  future<void> set_stage(std::string name, draft_stage stage);
  /// Parses the draft. If the draft has errors, resets its stage to `saved` and throws.
  future<hosted_config> checked_draft(std::string name, const stored_pipeline& stored);
  future<value> switch_to(std::string name, stored_version version, const char* event);
  value::array runs_of(const std::string& name, std::string_view prefix) const;
  value urls_of(const std::vector<route_binding>& routes) const;

  deployer& deployer_;
  pipeline_store& store_;
  pipeline_registry& pipelines_;
  event_log& events_;
  std::string base_url_;
  std::set<std::string> busy_;
};

/// Returns the URL of a listener. A wildcard address is shown as the loopback address.
std::string url_of_listener(const std::string& address, bool secure);

}  // namespace eddy::app
