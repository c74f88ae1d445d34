#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "net/http/http_pool.hpp"

namespace eddy::http {

enum class redirect_scope : std::uint8_t { same_host, any, none };

/// A request, and the server that it is for.
struct addressed_request {
  net::origin server;
  std::shared_ptr<const net::upstream_request> request;
};

struct redirect_policy {
  static constexpr unsigned max_redirects = 10;

  redirect_scope scope = redirect_scope::same_host;
  /// Servers that count as one origin.
  std::span<const net::origin> upstreams;
  /// Whether there is a credential that cannot be taken out, such as a client certificate.
  bool bound_to_origin = false;

  /// The request that a redirect asks for, when `followed` have been already. It keeps its method
  /// and its body. The error says why there is none.
  result<addressed_request> follow(const addressed_request& sent, const http_response& response,
                                   unsigned followed) const;
};

constexpr bool is_redirect(unsigned status) {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

/// The URL that a reference such as a Location names, when it is read at `base`.
result<net::url> resolve_reference(const net::url& base, std::string_view reference);

/// Whether two spellings name one scheme, host and port.
bool same_origin(const net::origin& a, const net::origin& b);

}  // namespace eddy::http
