#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "app/serve/redactor.hpp"
#include "core/plugin/component.hpp"

namespace eddy::app {

/// What the nodes of a draft under test have done. Safe from any thread.
///
/// A processor's failure that the config deals with, as with `catch`, is shown and does not count.
class test_run_record {
 public:
  test_run_record(const plugin::output_plan& output, redactor secrets);

  void hear(const plugin::identity& node, const plugin::component& instance, const batch& messages,
            const error* failure);

  /// The first that counts, or empty.
  std::string failure() const;
  /// Whether a message has come to an output, or been made a response.
  bool reached_end() const;
  value::array nodes() const;

 private:
  void find_destinations(const plugin::output_plan& output);
  value describe(const message& one) const;

  redactor secrets_;
  /// By path.
  std::set<std::string> destinations_;
  mutable std::mutex mutex_;
  /// The node at which each flag was first seen.
  std::map<std::shared_ptr<const error>, std::string> error_sources_;
  value::array nodes_;
  /// How many of them came before the response.
  std::ptrdiff_t before_response_ = 0;
  std::string failure_;
  bool reached_end_ = false;
};

}  // namespace eddy::app
