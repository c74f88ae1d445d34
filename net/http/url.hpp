#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/http/http_request.hpp"
#include "net/socket/address.hpp"

namespace eddy::net {

/// A server that connections are opened to.
struct origin {
  bool secure = false;
  host_port address;
  /// The value for Host.
  std::string authority;
  /// Where to connect in place of `address`: one of its IP addresses with the port, or `unix:PATH`.
  std::string peer;
  /// Whether it speaks HTTP/2 without TLS, as an `h2c://` URL says.
  bool h2c = false;

  bool operator==(const origin&) const = default;
  /// For logs and metrics.
  std::string text() const {
    if (unix_path(peer)) return h2c ? "h2c+" + peer : peer;
    return peer.empty() ? base_url() : base_url() + " at " + peer;
  }
  std::string base_url() const {
    if (h2c) return "h2c://" + authority;
    return (secure ? "https://" : "http://") + authority;
  }
};

struct url {
  origin server;
  std::string target;  ///< Path and query, ready to send.
  /// Decoded `user:password`, if the URL had one.
  std::optional<std::string> userinfo;
};

/// Parses an absolute http, https or h2c URL, and escapes characters such as spaces. An error does
/// not quote the URL, which may hold a secret.
result<url> parse_url(std::string_view text);

/// Whether `text` can be the value of Host.
bool is_host(std::string_view text);

/// Whether some server might read a segment of this decoded path as `.` or `..`.
bool has_dot_segment(std::string_view path);

/// Validates the target and Host of a caller's request, and sets its `path`. A target in absolute
/// form is split into a path and a Host.
result<void> normalise_target(http_request& request);

}  // namespace eddy::net
