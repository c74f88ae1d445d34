#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "app/config/settings.hpp"
#include "app/serve/redactor.hpp"
#include "core/plugin/component.hpp"

namespace eddy::app {

/// Records what each node of a draft pipeline did during a test run. Safe from any thread.
///
/// A processor's error that the config handles, as with `catch`, is shown but does not fail the
/// run.
class test_run_record {
 public:
  test_run_record(const settings& draft, redactor secrets);

  /// The pipeline's `test_observer`.
  void on_log_line(const plugin::identity& node, const plugin::component& instance,
                   const batch& messages, const error* failure);

  /// Returns the first failure that fails the run, or an empty string.
  std::string failure() const;
  /// Whether a message has reached a destination, or become a response.
  bool reached_end() const;
  value::array nodes() const;

 private:
  void find_destinations(const plugin::output_plan& output);
  value describe(const message& one) const;

  redactor secrets_;
  /// The config paths of the outputs that are destinations.
  std::set<std::string> destinations_;
  mutable std::mutex mutex_;
  /// The node at which each message's error was first seen.
  std::map<std::shared_ptr<const error>, std::string> error_sources_;
  value::array nodes_;
  /// How many of `nodes_` ran before the caller got its response.
  std::ptrdiff_t before_response_ = 0;
  std::string failure_;
  bool reached_end_ = false;
};

}  // namespace eddy::app
