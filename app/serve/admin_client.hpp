#pragma once

#include <filesystem>
#include <string>

#include "core/http/http_request.hpp"
#include "core/value/value.hpp"

namespace eddy::app {

struct admin_request {
  std::string method;
  /// What follows the API's own path.
  std::string target;
  std::string body;
  named_values headers;
};

/// Calls a server's admin API with the token in `data_dir`, and waits for its JSON. That has a
/// `detail` if the request was refused. Throws if there is no such answer.
value call_admin(const std::string& address, const std::filesystem::path& data_dir,
                 admin_request request);

}  // namespace eddy::app
