#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/telemetry/metrics.hpp"
#include "core/value/value.hpp"

/// A pipeline's metrics, reduced to the same few figures for every kind of component.
namespace eddy::app {

/// What a component has counted since the process started.
struct traffic_counts {
  std::int64_t count = 0;
  std::int64_t errors = 0;
  /// The latency histogram.
  std::array<std::int64_t, metrics::bucket_bounds.size() + 1> buckets{};

  void add(const traffic_counts& other, std::int64_t times = 1);
  /// Returns what was counted after `earlier`, which may be null.
  traffic_counts since(const traffic_counts* earlier) const;
};

struct pipeline_counts {
  /// The sum of the inputs.
  traffic_counts total;
  /// By the component's path. Those that have counted nothing are left out.
  std::unordered_map<std::string, traffic_counts> nodes;

  static pipeline_counts read(metrics::registry& meters);
  const traffic_counts* find(const std::string& path) const;
};

/// The traffic of one period.
struct traffic_rates {
  traffic_rates() = default;
  traffic_rates(const traffic_counts& counted, duration period);

  /// Returns an object with the keys that the API has for these.
  value to_json() const;

  float rate = 0;
  float error_rate = 0;
  std::optional<float> p50_ms;
  std::optional<float> p99_ms;
};

/// A series of a component.
struct component_series {
  /// As in the config, without `root.`.
  std::string path;
  /// The value of the label that was asked for.
  std::string label;
  std::vector<std::int64_t> cells;
};

std::vector<component_series> read_series(metrics::registry& meters, std::string_view family,
                                          std::string_view label = {});

}  // namespace eddy::app
