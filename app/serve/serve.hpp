#pragma once

#include <string>

#include "app/admin/admin_access.hpp"
#include "app/options.hpp"

namespace eddy::app {

struct serve_options {
  std::string address = "0.0.0.0:4195";
  std::string admin = default_admin_address;
  /// The URL that callers use for `address`, if it differs, as behind a load balancer.
  std::string public_url;
};

/// Hosts the data directory's pipelines until a stop signal arrives. Returns the exit status, or
/// exits the process directly if work had to be abandoned.
int serve(const serve_options& where, const run_options& options);

}  // namespace eddy::app
