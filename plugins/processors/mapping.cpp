#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/mapper.hpp"

namespace eddy::processors {
namespace {

/// Runs a Bloblang mapping on each message. `evaluation::mapper` does the work, and is shared with
/// `mutation` and `bloblang`. This file only declares the config.
struct mapping final : evaluation::mapper {
  static void describe(plugin::spec<mapping>& spec) {
    spec.name("mapping").summary(
        "Replaces each message with the result of a [Bloblang](bloblang.md) mapping. If the "
        "mapping fails, the message stays unchanged and is marked as errored.");
    spec.value(&mapping::program, "The mapping.").required().not_empty();
    spec.example({.config = R"('root = this.without("password")')",
                  .input = R"({"name":"ada","password":"hunter2"})",
                  .output = R"({"name":"ada"})"});
  }
};

}  // namespace

void add_mapping(plugin::registry& registry) { registry.add<mapping>(); }

}  // namespace eddy::processors
