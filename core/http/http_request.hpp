#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/time.hpp"
#include "core/http/header_block.hpp"

namespace eddy {

using named_values = std::vector<std::pair<std::string, std::string>>;

/// What the TLS handshake of a caller's connection negotiated.
struct tls_info {
  std::string version;
  std::string cipher_suite;
  std::string subject;  ///< The subject of the caller's certificate, if it sent one.
};

/// The head of a caller's request. The query and cookies are parsed on demand.
struct http_request {
  std::string method;
  std::string target;  ///< Path and query, byte for byte.
  std::string path;    ///< Decoded, with single slashes and no dot segments, without the query.
  header_block headers;
  named_values path_params;
  /// The client's address, by the listener's `trusted_proxies` and `proxy_protocol`.
  std::string remote_ip;
  /// The address of the trusted proxy that sent the request. Empty if there was none.
  std::string proxy_ip;
  bool http_1_0 = false;
  bool http_2 = false;
  /// Whether it is a gRPC call, which only HTTP/2 carries.
  bool grpc = false;
  /// Whether the caller asks to switch to the protocol in its Upgrade header.
  bool upgrade = false;
  /// Whether this copy is for the record of a refusal, which has no query and no bodies.
  bool abridged = false;
  /// Null for a connection without TLS.
  std::shared_ptr<const tls_info> tls;
  /// When a gRPC caller stops waiting, by its `grpc-timeout`.
  instant deadline = never;

  named_values query_params() const;
  /// Returns the cookies in reverse order, because the last cookie of a name wins.
  named_values cookies() const;

  /// Returns the first query parameter with this name.
  std::optional<std::string> query(std::string_view name) const;
  /// Returns the last cookie with this name.
  std::optional<std::string> cookie(std::string_view name) const;
  std::optional<std::string> path_param(std::string_view name) const;
};

}  // namespace eddy
