#include "app/admin/handlers.hpp"
#include "app/live/feed.hpp"
#include "core/config/units.hpp"

namespace eddy::app {
namespace {

duration wait_of(const admin_call& call) {
  const auto text = call.query("wait");
  if (text.empty()) return std::chrono::seconds{10};
  const auto span = config::parse_duration(text);
  if (span && *span >= duration{} && *span <= std::chrono::seconds{30}) return *span;
  throw admin_error{admin_error::bad_request, "wait: expected a duration of up to 30s"};
}

}  // namespace

void add_live_routes(admin_router& router, const admin_host& host) {
  const auto feed =
      std::make_shared<live_feed>(host.runner.loop(), [&host] { return host.runner.stopping(); });
  router.add("GET", "/v1/requests/live", [feed](const admin_call& call) {
    return feed->poll(
        {call.query("after"), call.query("match"), wait_of(call), call.limit(50, 200)});
  });
}

}  // namespace eddy::app
