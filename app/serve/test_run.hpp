#pragma once

#include <optional>
#include <string>

#include "app/run/deployer.hpp"
#include "app/serve/redactor.hpp"

namespace eddy::app {

struct test_run_request {
  std::string payload;
  /// Empty for the path of the draft's first route.
  std::string target;
  /// Each replaces the header of that name that would be sent, or if empty, removes it.
  named_values headers;
  /// For the whole of it, with the part that runs after the response.
  duration timeout = std::chrono::seconds{30};
};

struct test_run_report {
  /// Why the draft did not pass, in words that are safe to log. Empty if it did.
  std::string failure;
  /// Nothing if the draft has no HTTP input, or gave no answer.
  std::optional<unsigned> status;
  std::string body;
  /// What each node made of the message, in the order in which they finished with it.
  value::array nodes;
};

/// Runs a draft on one payload, beside the published version and out of callers' reach.
///
/// The payload arrives as a request to its HTTP input, guards included. In a draft without one, it
/// stands for what the input would read, and the input itself is not started.
future<test_run_report> run_draft_test(deployer& runner, settings draft, test_run_request request,
                                       redactor secrets);

}  // namespace eddy::app
