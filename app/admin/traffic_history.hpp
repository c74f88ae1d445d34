#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "app/admin/traffic.hpp"

namespace eddy::app {

/// A running pipeline, as far as its traffic goes.
struct metered_pipeline {
  std::string name;
  std::uint64_t revision = 0;
  std::shared_ptr<metrics::registry> meters;
};

/// The last hour of traffic, in at most 6 MiB. Use it on one thread.
class traffic_history {
 public:
  static constexpr std::chrono::seconds step{5};

  /// Call this once for each step, with every running pipeline.
  void record(const std::vector<metered_pipeline>& running);

  /// Returns a pipeline's counts now, and its rates since the step before the last.
  value stats_of(const metered_pipeline& pipeline) const;

  /// Returns a point for each step: of a node, of a pipeline if `node` is empty, or of all of them
  /// if both are.
  value points_of(const std::string& pipeline, const std::string& node) const;

 private:
  struct sample {
    instant taken = clock::now();
    /// By registry, because a pipeline that is deleted and put again counts from zero.
    std::map<std::shared_ptr<metrics::registry>, pipeline_counts> pipelines;

    const pipeline_counts& of(const metered_pipeline& pipeline) const;
  };

  struct recorded_step {
    std::int64_t unix_ms = 0;
    /// By `key_of`.
    std::vector<std::pair<std::size_t, traffic_rates>> busiest;
    /// Whether everything that is not in `busiest` was idle.
    bool complete = true;
  };

  static std::size_t key_of(const std::string& pipeline, const std::string& node);

  sample older_;
  sample newer_;
  std::deque<recorded_step> steps_;
};

}  // namespace eddy::app
