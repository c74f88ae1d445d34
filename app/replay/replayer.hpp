#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/archive/selection.hpp"
#include "app/replay/findings.hpp"
#include "app/replay/planner.hpp"
#include "app/replay/target.hpp"

namespace eddy::app {

struct replay_flags {
  selection_flags records;
  planner_flags requests;
  std::string to;
  std::string baseline;
  std::string ca_file;
  bool insecure = false;
  std::string timeout = "30s";
  /// Zero for the default, which depends on `speed` and `rate`.
  std::size_t concurrency = 0;
  double rate = 0;
  double speed = 0;
  bool no_compare = false;
  std::vector<std::string> compared_headers;
  std::vector<std::string> ignored;
  std::vector<std::string> redacted;
  bool ignore_order = false;
  std::vector<std::string> endpoints;
};

struct replay_result {
  replay_target candidate;
  std::optional<replay_target> baseline;
  std::size_t sent = 0;
  /// By reason.
  std::map<std::string, std::size_t> skipped;
  duration elapsed{};
  /// The longest that a request waited past its time under `--speed`.
  duration lag{};
  std::optional<comparison_result> comparison;
  /// Why the replay cannot vouch for the candidate. Empty if it can.
  std::string trouble;
};

/// Sends the records and compares the responses, until the records end or a signal comes. Throws
/// std::exception if it cannot start.
replay_result replay(const replay_flags& flags, const run_options& options);

}  // namespace eddy::app
