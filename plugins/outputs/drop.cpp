#include "core/message/file_stream.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::outputs {
namespace {

struct drop final : plugin::output {
  static void describe(plugin::spec<drop>& spec) {
    spec.name("drop").summary("Acknowledges messages and discards them.");
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::none, .opens_on_demand = true};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // Read each upload to its end before reporting success. One that is already in a file has been
    // read.
    std::erase_if(job.messages, [](const message& one) { return file_stream::of(one) != nullptr; });
    if (!plugin::prepared(job.messages, plugin::body_use::whole)) {
      auto read = co_await plugin::prepare(job.messages, plugin::body_use::whole, here.loop);
      if (!read) co_return outcome::failed(std::move(read.error()));
    }
    co_return outcome{};
  }
};

}  // namespace

void add_drop(plugin::registry& registry) { registry.add<drop>(); }

}  // namespace eddy::outputs
