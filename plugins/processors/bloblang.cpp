#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/mapper.hpp"

namespace eddy::processors {
namespace {

struct bloblang_processor final : evaluation::mapper {
  static void describe(plugin::spec<bloblang_processor>& spec) {
    spec.name("bloblang").summary("The older name of `mapping`.");
    spec.value(&bloblang_processor::program, "The mapping.").required().not_empty();
    spec.example({.config = "'root = this.n * 2'", .input = R"({"n":4})", .output = "8"});
  }
};

}  // namespace

void add_bloblang(plugin::registry& registry) { registry.add<bloblang_processor>(); }

}  // namespace eddy::processors
