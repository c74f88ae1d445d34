#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/spec.hpp"
#include "core/http/http_response.hpp"

namespace eddy::guards {

/// Which other sites' pages may call a route, by the CORS protocol of the Fetch standard.
struct cors_policy {
  bool enabled = false;
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_headers;
  std::vector<std::string> allowed_methods{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  std::vector<std::string> exposed_headers;
  bool allow_credentials = false;
  std::optional<duration> max_age;

  static void describe(config::spec<cors_policy>& spec);

  /// Whether this policy has the last word on a response header.
  bool controls(std::string_view name) const;

  /// The answer to a preflight, which `decorate` completes. Nothing for any other request.
  std::optional<http_response> preflight(const exchange& call) const;

  void decorate(const http_request& request, header_block& headers) const;
};

}  // namespace eddy::guards
