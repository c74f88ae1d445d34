#include "core/plugin/catalogue.hpp"
#include "core/plugin/output.hpp"

namespace eddy::outputs {
namespace {

struct drop final : plugin::output {
  static void describe(plugin::spec<drop>& spec) {
    spec.name("drop").summary("Acknowledges messages and discards them.");
  }

  // A caller who is told "success" expects its upload to have been read.
  plugin::output_traits traits() const override { return {.needs = plugin::body_use::whole}; }

  future<outcome> write(delivery /*job*/, const plugin::output_host& /*here*/) override {
    co_return outcome{};
  }
};

}  // namespace

void add_drop(plugin::registry& registry) { registry.add<drop>(); }

}  // namespace eddy::outputs
