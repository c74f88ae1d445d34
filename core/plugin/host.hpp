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

namespace eddy::plugin {

/// Which component this is, in the config's own words.
struct identity {
  std::string type;
  std::string label;
  std::string path;  ///< As in "output.broker.outputs.0".

  const std::string& name() const { return label.empty() ? path : label; }
};

/// The running pipeline, the same for all its components.
struct pipeline_context {
  std::string name;
  std::filesystem::path data_dir;
  const pipeline_policy* policy = &pipeline_policy::defaults();
  std::shared_ptr<metrics::registry> meters = std::make_shared<metrics::registry>();
  /// The labels of the processors whose output is kept in each exchange's `state`.
  std::set<std::string> kept_outputs;
  /// Ends the pipeline as a failure, when nothing more can be delivered. Safe from any thread.
  std::function<void(const std::string& reason)> abort;
  /// Set for a draft under test, whose journal entries are its own. From any shard, it hears what
  /// each processor passed on and what each output was given, and their failure if any.
  std::function<void(const identity& node, const batch& messages, const error* failure)>
      test_observer;
};

/// Where one copy of a component runs. It outlives that copy.
struct host {
  scheduler& loop;
  const pipeline_context& pipeline;
  const identity& self;

  /// Logs with this component's path and label, and the request ID of `about`.
  void log(log::level severity, std::string_view text, const exchange* about = nullptr,
           named_values fields = {}) const;

  /// This copy's part of a series that is labelled with the component.
  metrics::meter meter(const metrics::family& family, named_values labels = {}) const;
};

}  // namespace eddy::plugin
