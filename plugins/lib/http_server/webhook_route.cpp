#include "plugins/lib/http_server/webhook_route.hpp"

#include "net/http/problem.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"

namespace eddy::guards {

future<std::optional<http_response>> webhook_route::admit(plugin::guard_check& check) const {
  const auto forbid = [&](std::string_view reason) {
    return ready_future<std::optional<http_response>>(net::problem(403, reason, check.call->id));
  };
  if (!instance_id.empty()) {
    const auto named = single_value(check.call->request->headers, instance_header);
    if (!named) return forbid(named.error().summary);
    if (*named != instance_id) {
      return forbid("the " + instance_header + " header names another instance");
    }
  }
  return guarded_route::admit(check);
}

void require_webhook(const plugin::input_plan& input, config::diagnostics& problems) {
  if (dynamic_cast<const webhook_route*>(input.prototype.get()) != nullptr) return;
  problems.error(input.source->written.key_where, config::join_path(input.id.path, input.id.type),
                 "a realtime pipeline has exactly one input, a webhook; use one in place of " +
                     input.id.type + ", or remove realtime: true");
}

}  // namespace eddy::guards
