#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::outputs {
namespace {

struct sync_response final : plugin::output {
  static void describe(plugin::spec<sync_response>& spec) {
    spec.name("sync_response")
        .summary(
            "Makes the message the caller's response. If no caller is waiting, the message is "
            "dropped.");
  }

  plugin::output_traits traits() const override { return {.responds = true, .echoes = true}; }

  future<outcome> write(delivery job, const plugin::output_host& /*here*/) override {
    outcome ended;
    if (job.origin->wants_response()) ended.answer = response{std::move(job.messages)};
    co_return ended;
  }
};

}  // namespace

void add_sync_response(plugin::registry& registry) { registry.add<sync_response>(); }

}  // namespace eddy::outputs
