#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "core/async/scheduler.hpp"
#include "core/message/exchange.hpp"
#include "core/message/message.hpp"
#include "core/telemetry/log.hpp"
#include "core/telemetry/metrics.hpp"

namespace eddy::observe {
struct pipeline_observer;
}  // namespace eddy::observe

/// What the runtime gives a plugin: its event loop, its pipeline and its own name.
namespace eddy::plugin {

class component;
class component_index;

/// A component's type, label and place in the config.
struct identity {
  std::string type;
  std::string label;
  std::string path;  ///< As in "output.broker.outputs.0".

  const std::string& name() const { return label.empty() ? path : label; }
  /// Returns the labels that each of the component's series starts with.
  named_values metric_labels() const;
};

/// What all the components of one running pipeline share.
struct pipeline_context {
  std::string name;
  std::filesystem::path data_dir;
  const pipeline_policy* policy = &pipeline_policy::defaults();
  std::shared_ptr<metrics::registry> meters = std::make_shared<metrics::registry>();
  /// The labels of the processors whose output is kept in each exchange's `state`.
  std::set<std::string> kept_outputs;
  /// Null unless dead letters go to the data directory. Elsewhere they get no digests of the
  /// config, with which their readers could test guesses at its secrets.
  std::shared_ptr<component_index> components;
  /// Stops the pipeline with an error. For when nothing more can be delivered. Safe from any
  /// thread.
  std::function<void(const std::string& reason)> abort;
  /// Null if its exchanges are never observed, like those of the admin API.
  std::shared_ptr<const observe::pipeline_observer> observer;
  /// Whether this is a test run, which has its own journal entries and cache keys.
  bool test_run = false;
};

/// The surroundings of one running copy of a component. The host outlives the copy.
struct host {
  scheduler& loop;
  const pipeline_context& pipeline;
  const identity& self;

  /// Logs with this component's path and label, and the request ID of `about`.
  void log(log::level severity, std::string_view text, const exchange* about = nullptr,
           named_values fields = {}) const;

  /// Returns this copy's meter for a series that carries the component's label and path.
  metrics::meter meter(const metrics::family& family, named_values labels = {}) const;
};

}  // namespace eddy::plugin
