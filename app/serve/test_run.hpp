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
  /// Each header replaces the default header of that name. An empty value removes it.
  named_values headers;
  /// Covers the whole test, including the work that continues after the response.
  duration timeout = std::chrono::seconds{30};
};

struct test_run_report {
  /// Why the draft did not pass, in words that are safe to log. Empty if it did.
  std::string failure;
  /// Unset if the draft has no HTTP input, or sent no response.
  std::optional<unsigned> status;
  std::string body;
  /// Each component's output, in the order in which the components finished.
  value::array nodes;
};

/// Runs a draft on one payload, alongside the published version. Real callers cannot reach the
/// draft.
///
/// The payload is sent as a request to the draft's HTTP input, and passes through its guards. If
/// the draft has no HTTP input, the payload becomes the only message and the input is not started.
future<test_run_report> run_draft_test(deployer& runner, settings draft, test_run_request request,
                                       redactor secrets);

}  // namespace eddy::app
