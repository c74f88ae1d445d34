#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/spec.hpp"
#include "core/http/http_response.hpp"

namespace eddy::guards {

/// A route's CORS policy (see the Fetch standard): which other origins' pages may call the route.
struct cors_policy {
  bool enabled = false;
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_headers;
  std::vector<std::string> allowed_methods{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  std::vector<std::string> exposed_headers;
  bool allow_credentials = false;
  std::optional<duration> max_age;

  static void describe(config::spec<cors_policy>& spec);

  /// Whether this policy owns a response header, and so replaces any value from an upstream.
  bool controls(std::string_view name) const;

  /// Returns the response to a preflight, which `decorate` then completes. Returns nothing for any
  /// other request.
  std::optional<http_response> preflight(const exchange& call) const;

  /// Sets the CORS and Vary headers of a response.
  void decorate(const http_request& request, header_block& headers) const;
};

}  // namespace eddy::guards
