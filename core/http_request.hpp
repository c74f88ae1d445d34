#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/header_block.hpp"

namespace eddy {

using named_values = std::vector<std::pair<std::string, std::string>>;

/// The head of a caller's request. Query and cookies are taken apart only when asked for.
struct http_request {
  std::string method;
  std::string target;  ///< Path and query, byte for byte.
  std::string path;    ///< Decoded, without the query.
  header_block headers;
  named_values path_params;
  std::string remote_ip;

  named_values query_params() const;
  named_values cookies() const;

  /// The first parameter of that name.
  std::optional<std::string> query(std::string_view name) const;
  /// The last cookie of that name.
  std::optional<std::string> cookie(std::string_view name) const;
  std::optional<std::string> path_param(std::string_view name) const;
};

}  // namespace eddy
