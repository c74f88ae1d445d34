#pragma once

#include <set>
#include <string>

#include "app/serve/event_log.hpp"
#include "app/serve/pipeline_registry.hpp"
#include "app/serve/test_run.hpp"

namespace eddy::app {

/// The commands of `eddy pipeline`, and the rules on when each is allowed.
///
/// Each gives the admin API's JSON, or throws a `refusal`. Those that change a pipeline take turns,
/// and never wait for another pipeline. Used on the control shard.
class lifecycle {
 public:
  /// `base_url` is where callers reach the shared listener.
  lifecycle(deployer& runner, pipeline_store& store, pipeline_registry& running, event_log& book,
            std::string base_url)
      : deployer_{runner},
        store_{store},
        pipelines_{running},
        book_{book},
        base_url_{std::move(base_url)} {}

  /// Begins to start the stored pipelines, all at once.
  future<void> restore();
  /// Whether no command, and no part of `restore`, is under way.
  bool idle() const { return busy_.empty(); }

  future<value> list();
  future<value> put(std::string name, std::string text);
  future<value> validate(std::string name);
  /// A draft that fails is no refusal: the result has a `detail`, which says why.
  future<value> test(std::string name, test_run_request request);
  future<value> publish(std::string name);
  future<value> rollback(std::string name);
  future<value> restart(std::string name);
  future<value> remove(std::string name);
  future<value> urls(std::string name);
  future<value> logs(std::string name);

 private:
  using turn = std::shared_ptr<void>;

  future<turn> turn_of(std::string name);
  detached restore_one(std::string name, std::optional<stored_version> published, turn held);
  future<stored_pipeline> known(std::string name);
  future<void> set_stage(std::string name, draft_stage stage);
  future<hosted_config> checked_draft(std::string name, const stored_pipeline& stored);
  future<value> switch_to(std::string name, stored_version version, const char* event);
  value urls_of(const std::vector<route_binding>& routes) const;

  deployer& deployer_;
  pipeline_store& store_;
  pipeline_registry& pipelines_;
  event_log& book_;
  std::string base_url_;
  std::set<std::string> busy_;
};

/// The URL of a listener. One that is bound to every address is shown as this machine's.
std::string url_of_listener(const std::string& address, bool secure);

}  // namespace eddy::app
