#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::buffers {
namespace {

/// The default. It does not declare `stores`, so it is left out of the graph.
struct no_buffer final : plugin::buffer {
  static void describe(plugin::spec<no_buffer>& spec) {
    spec.name("none").summary("The default: the input is acknowledged after the outputs.");
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    return here.children.send(0, std::move(job));
  }
};

}  // namespace

void add_none(plugin::registry& registry) { registry.add<no_buffer>(); }

}  // namespace eddy::buffers
