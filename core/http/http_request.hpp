#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/http/header_block.hpp"

namespace eddy {

using named_values = std::vector<std::pair<std::string, std::string>>;

struct tls_info {
  std::string version;
  std::string cipher_suite;
  std::string subject;  ///< Of the caller's certificate, if it showed one.
};

/// The head of a caller's request. Query and cookies are taken apart only when asked for.
struct http_request {
  std::string method;
  std::string target;  ///< Path and query, byte for byte.
  std::string path;    ///< Decoded, with single slashes and no dot segments, without the query.
  header_block headers;
  named_values path_params;
  std::string remote_ip;
  bool http_1_0 = false;
  /// Whether the caller asks to switch to the protocol in its Upgrade header.
  bool upgrade = false;
  /// Null for a connection in the clear.
  std::shared_ptr<const tls_info> tls;

  named_values query_params() const;
  /// Last first, since the last cookie of a name is the one that counts.
  named_values cookies() const;

  /// The first parameter of that name.
  std::optional<std::string> query(std::string_view name) const;
  /// The last cookie of that name.
  std::optional<std::string> cookie(std::string_view name) const;
  std::optional<std::string> path_param(std::string_view name) const;
};

}  // namespace eddy
