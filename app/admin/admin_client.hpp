#pragma once

#include <filesystem>
#include <string>

#include "core/http/http_request.hpp"
#include "core/value/value.hpp"

namespace eddy::app {

struct admin_request {
  std::string method;
  /// The path and query, as in `/v1/server`.
  std::string target;
  std::string body;
  named_values headers;
};

/// Calls a server's admin API with the token in `data_dir`, and returns the JSON response. The JSON
/// has a `detail` member if the request failed. Throws if no admin API responds.
value call_admin(const std::string& address, const std::filesystem::path& data_dir,
                 admin_request request);

}  // namespace eddy::app
