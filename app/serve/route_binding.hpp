#pragma once

#include <string>
#include <vector>

#include "app/config/settings.hpp"
#include "core/http/path_pattern.hpp"
#include "plugins/lib/users/token_endpoint.hpp"

namespace eddy::app {

/// An address and path on which a pipeline serves. Bindings are stored, so that a pipeline keeps
/// its routes even while it cannot start.
struct route_binding {
  /// Empty for the listener that pipelines share.
  std::string address;
  path_pattern path;
  /// Whether the route's own address uses TLS.
  bool secure = false;
  /// The token endpoint is the same for all pipelines, so they can share its path.
  bool issues_tokens = false;
  /// As in `route_match`.
  std::vector<std::string> hosts;
};

inline bool issues_tokens(const plugin::input_plan& route) {
  return route.id.type == users::token_endpoint_type;
}

/// Returns a binding for each of the config's HTTP inputs.
std::vector<route_binding> claims_of(const settings& config);

std::string to_json(const std::vector<route_binding>& bindings);
/// Throws if `text` is not what `to_json` wrote.
std::vector<route_binding> claims_from_json(std::string_view text);

}  // namespace eddy::app
