#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/replay/example.hpp"
#include "plugins/lib/archive/endpoint_names.hpp"
#include "plugins/lib/archive/latency.hpp"
#include "plugins/lib/compare/noise.hpp"

namespace eddy::app {

/// The result of a comparison at one endpoint.
struct endpoint_result {
  struct regression {
    compare::change what;
    std::size_t count = 0;
    std::vector<example> examples;
  };

  std::string name;
  std::size_t requests = 0;
  archive::latency expected_durations;
  archive::latency actual_durations;
  /// The most frequent first.
  std::vector<regression> regressions;
  /// The changes that the candidate showed, but that count as noise.
  std::vector<compare::change> noise;
};

struct comparison_result {
  /// Those with regressions first, and then the busiest.
  std::vector<endpoint_result> endpoints;
  std::size_t compared = 0;
  /// Requests to which the baseline gave another status than the recorded one.
  std::size_t unlike_recording = 0;
  /// Requests that had no response to compare with, and those whose body was not there to compare.
  std::size_t uncompared = 0;
  std::size_t uncompared_bodies = 0;
  /// Whether so many fields differed that the later ones were not counted.
  bool overflowed = false;

  std::size_t regressions() const;
};

/// Gathers the differences of a replay by endpoint and field, in bounded memory.
class findings {
 public:
  findings(compare::rules how, const std::vector<std::string>& endpoint_patterns);

  const compare::rules& rules() const { return rules_; }

  /// Counts a request, and returns the name of its endpoint for `add`.
  std::string endpoint_of(const archive::record& stored) {
    return names_.name(stored.method(), stored.path());
  }

  /// `withheld` gives the values to show masked. It is called only if an example is made.
  void add(const std::string& name, const archive::record& stored, const compare::trial& responses,
           const std::function<std::set<const value*>()>& withheld);

  comparison_result result() &&;

 private:
  struct endpoint {
    compare::noise_model noise;
    std::size_t requests = 0;
    archive::latency expected_durations;
    archive::latency actual_durations;
    std::map<compare::change, std::vector<example>> examples;

    void merge(endpoint&& more);
  };

  compare::rules rules_;
  archive::endpoint_names names_;
  std::map<std::string, endpoint> by_endpoint_;
  comparison_result result_;
  std::size_t changes_ = 0;
  std::size_t examples_ = 0;
};

}  // namespace eddy::app
