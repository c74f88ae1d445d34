#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "app/config/settings.hpp"
#include "app/serve/redactor.hpp"
#include "core/observe/subscriber.hpp"
#include "core/plugin/component.hpp"

namespace eddy::app {

/// Records what each node of a draft pipeline did during a test run. Safe from any thread.
///
/// A processor's error that the config handles, as with `catch`, is shown but does not fail the
/// run.
class test_run_record final : public observe::subscriber {
 public:
  test_run_record(const settings& draft, redactor secrets);

  std::optional<observe::content_limits> wants(const exchange& origin,
                                               const plugin::host& input) override;
  /// It takes steps as they end, because a message that is being retried never finishes.
  void on_step(const observe::recording& so_far, const observe::step& ended,
               const plugin::component& instance) override;

  /// Returns the first failure that fails the run, or an empty string.
  std::string failure() const;
  /// Whether a message has reached a destination, or become a response.
  bool reached_end() const;
  value::array nodes() const;

 private:
  void find_destinations(const plugin::output_plan& output);
  value describe(const observe::body_snapshot& body) const;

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
