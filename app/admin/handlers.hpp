#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "app/admin/router.hpp"
#include "app/run/deployer.hpp"

namespace eddy::app {

/// The process that the admin API describes. Used only on the control shard.
struct admin_host {
  /// The command: `run` or `serve`.
  std::string_view mode;
  deployer& runner;
  /// Returns each pipeline's serving version. The pointers are valid only until the next
  /// `co_await`.
  std::function<std::vector<const deployment*>()> running;

  /// As `running`, but only the pipeline of that name, unless the name is empty. Throws a 404 if it
  /// is not running.
  std::vector<const deployment*> chosen(std::string_view name) const;
};

// Each of these adds the routes of one file in this folder. The host outlives the router.

void add_overview_routes(admin_router& router, const admin_host& host);
void add_archive_routes(admin_router& router, const admin_host& host);
void add_live_routes(admin_router& router, const admin_host& host);
void add_resend_routes(admin_router& router, const admin_host& host);
void add_failure_routes(admin_router& router, const admin_host& host);
void add_playground_routes(admin_router& router, const admin_host& host);

}  // namespace eddy::app
