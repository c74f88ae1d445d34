#include "core/plugin/rate_limit.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/fields/rate_limit_fields.hpp"
#include "plugins/lib/http_server/window_table.hpp"

namespace eddy::resources {
namespace {

struct local_rate_limit final : plugin::rate_limit {
  static void describe(plugin::spec<local_rate_limit>& spec) {
    spec.name("local").summary(
        "Allows a number of requests in each interval, across all the components that name it, "
        "within this process.");
    fields::describe_rate(spec);
    spec.unsupported({"byte_size"});
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    windows = std::make_shared<guards::window_table>(count, interval);
  }

  future<standing> take(std::string_view key, scheduler& /*loop*/) const override {
    return ready_future<standing>(windows->take(key, clock::now()));
  }

  std::shared_ptr<guards::window_table> windows;
};

}  // namespace

void add_local_rate_limit(plugin::registry& registry) { registry.add<local_rate_limit>(); }

}  // namespace eddy::resources
