#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/mapper.hpp"

namespace eddy::processors {
namespace {

struct mapping final : evaluation::mapper {
  static void describe(plugin::spec<mapping>& spec) {
    spec.name("mapping").summary(
        "Makes a new message from each one with [Bloblang](bloblang.md). If the mapping fails, the "
        "message stays as it was and is flagged.");
    spec.value(&mapping::program, "The mapping.").required().not_empty();
    spec.example({.config = R"('root = this.without("password")')",
                  .input = R"({"name":"ada","password":"hunter2"})",
                  .output = R"({"name":"ada"})"});
  }
};

}  // namespace

void add_mapping(plugin::registry& registry) { registry.add<mapping>(); }

}  // namespace eddy::processors
