#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugins/lib/archive/endpoint_names.hpp"
#include "plugins/lib/archive/latency.hpp"
#include "plugins/lib/archive/record.hpp"

namespace eddy::app {

/// The counts, error rates and latencies of `eddy archive stats`.
class statistics {
 public:
  explicit statistics(const std::vector<std::string>& patterns);

  void add(const archive::record& one);

  /// Both put the busiest endpoint first.
  std::string table() &&;
  std::string json_lines() &&;

 private:
  struct totals {
    std::size_t client_errors = 0;
    /// With a 5xx status, without a response, or cut short.
    std::size_t errors = 0;
    archive::latency durations;

    void merge(const totals& more);
  };

  std::vector<std::pair<std::string, totals>> ranked();

  archive::endpoint_names names_;
  std::map<std::string, totals> by_endpoint_;
};

}  // namespace eddy::app
