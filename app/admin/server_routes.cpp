#include "app/admin/handlers.hpp"

namespace eddy::app {

void add_server_routes(admin_router& router, const admin_host& host) {
  router.add("GET", "/v1/server", [&host, started = log::time_now()](const admin_call& /*call*/) {
    value::array names;
    for (const auto* one : host.running()) names.emplace_back(one->config.name);
    return ready_future<value>(value::object{{"mode", host.mode},
                                             {"version", EDDY_VERSION},
                                             {"started_at", started},
                                             {"shards", host.runner.shard_count()},
                                             {"pipelines", std::move(names)}});
  });
}

}  // namespace eddy::app
