#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "net/http/http_pool.hpp"

namespace eddy::http {

enum class redirect_scope : std::uint8_t { same_host, any, none };

/// A request and the server to send it to.
struct addressed_request {
  net::origin server;
  std::shared_ptr<net::upstream_request> request;
};

/// Decides which redirects may be followed, and which headers may go along.
struct redirect_policy {
  static constexpr unsigned max_redirects = 10;

  redirect_scope scope = redirect_scope::same_host;
  /// Servers that count as one origin.
  std::span<const net::origin> upstreams;
  /// Whether the request has a credential that cannot be stripped, such as a client certificate.
  bool bound_to_origin = false;

  /// Returns the request that a redirect asks for, with the same method and body. `followed` counts
  /// the earlier redirects. Fails with the reason if the redirect must not be followed.
  result<addressed_request> follow(const addressed_request& sent, const http_response& response,
                                   unsigned followed) const;
};

constexpr bool is_redirect(unsigned status) {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

/// Resolves a URL reference, such as a Location, against `base`.
result<net::url> resolve_reference(const net::url& base, std::string_view reference);

/// Whether two origins have the same scheme, host and port.
bool same_origin(const net::origin& a, const net::origin& b);

}  // namespace eddy::http
