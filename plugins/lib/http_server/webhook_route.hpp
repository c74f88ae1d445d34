#pragma once

#include <string>

#include "core/config/diagnostics.hpp"
#include "plugins/lib/http_server/guarded_route.hpp"

namespace eddy::guards {

/// The route of a `webhook` input. It adds one guard: a request must name this instance in a
/// header.
class webhook_route : public guarded_route {
 public:
  std::string instance_header = "syncariid";
  /// If empty, the header is not checked.
  std::string instance_id;

  bool has_guards() const override { return true; }

 protected:
  future<std::optional<http_response>> admit(plugin::guard_check& check) const override;
};

/// Reports an error unless `input`, the whole input of a realtime pipeline, is a webhook.
void require_webhook(const plugin::input_plan& input, config::diagnostics& problems);

}  // namespace eddy::guards
