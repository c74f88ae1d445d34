#pragma once

#include <string>

#include "core/config/diagnostics.hpp"
#include "plugins/lib/http_server/guarded_route.hpp"

namespace eddy::guards {

/// What a caller of a `webhook` input must know: it names the instance that its request is for.
class webhook_route : public guarded_route {
 public:
  std::string instance_header = "syncariid";
  /// Empty when it is not checked.
  std::string instance_id;

 protected:
  std::optional<http_response> admit(const exchange& call) const override;
};

/// Reports an error unless `input`, the whole input of a realtime pipeline, is a webhook.
void require_webhook(const plugin::input_plan& input, config::diagnostics& problems);

}  // namespace eddy::guards
