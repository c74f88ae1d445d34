#pragma once

#include <string>
#include <vector>

#include "app/replay/replayer.hpp"

/// The result of a replay, for people.
namespace eddy::app {

/// Sentences on what was sent and skipped, and on how each service responded.
std::vector<std::string> summary_of(const replay_result& done);

/// One sentence that says whether the versions are the same.
std::string verdict_of(const replay_result& done);

std::string text_report(const replay_result& done);

/// One page that loads nothing and runs no script.
std::string html_report(const replay_result& done);

}  // namespace eddy::app
