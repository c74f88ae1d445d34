#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/run/deployment.hpp"
#include "core/value/value.hpp"

namespace eddy::app {

/// A copy of what a running pipeline is made of. Any thread may read it, also after a reload. It
/// keeps the components' shared state alive, so do not keep it beyond a call.
struct pipeline_view {
  explicit pipeline_view(const deployment& running)
      : context{running.context},
        revision{running.revision},
        plan{running.config.pipeline_plan()},
        caches{running.config.cache_resources.plans},
        secrets{running.config.secrets} {}

  static std::vector<pipeline_view> of(const std::vector<const deployment*>& running) {
    std::vector<pipeline_view> all;
    all.reserve(running.size());
    for (const auto* one : running) all.emplace_back(*one);
    return all;
  }

  /// Returns text that comes from the config, without the values of its variables and secrets.
  std::string shown(std::string_view text) const { return secrets->redact(text); }

  std::shared_ptr<const plugin::pipeline_context> context;
  std::uint64_t revision;
  plugin::pipeline_plan plan;
  std::vector<plugin::plan<plugin::cache>> caches;
  std::shared_ptr<const config::secret_values> secrets;
};

/// Returns the pipeline's entry in the reply to `/v1/graph`.
value graph_of(const pipeline_view& pipeline);

/// Returns the checks of `/v1/health`, the worst first.
value health_of(const std::vector<pipeline_view>& pipelines);

}  // namespace eddy::app
