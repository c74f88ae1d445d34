#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "bloblang/mapping.hpp"

namespace eddy::app {

/// Applies `metrics.mapping` to a scrape. Any shard may call it.
class metrics_mapping {
 public:
  explicit metrics_mapping(bloblang::mapping program) : program_{std::move(program)} {}

  /// Takes and returns Prometheus's text format. Series that end up the same are summed.
  std::string apply(std::string_view rendered);

 private:
  struct series {
    std::string name;
    /// As they stand between the braces.
    std::string labels;

    auto operator<=>(const series&) const = default;
  };
  /// Nothing stands for a series that is deleted.
  using results = std::map<series, std::optional<series>>;

  result<std::optional<series>> map(const series& original) const;
  /// Moves the result from `earlier` to `known_`, or else runs the mapping.
  const std::optional<series>& result_for(series original, results& earlier);

  bloblang::mapping program_;
  std::mutex mutex_;
  /// The series of the last scrape, so that the mapping runs once for each.
  results known_;
};

}  // namespace eddy::app
