#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/mapper.hpp"

namespace eddy::processors {
namespace {

struct mutation final : evaluation::mapper {
  mutation() { in_place = true; }

  static void describe(plugin::spec<mutation>& spec) {
    spec.name("mutation")
        .summary(
            "Like `mapping`, but `root` starts as the message's document, so unassigned fields are "
            "kept. If the mapping fails, none of its changes are kept.");
    spec.value(&mutation::program, "The mapping.").required().not_empty();
    spec.example({.config = "'root.total = this.price * this.count'",
                  .input = R"({"count":3,"price":2})",
                  .output = R"({"count":3,"price":2,"total":6})"});
  }
};

}  // namespace

void add_mutation(plugin::registry& registry) { registry.add<mutation>(); }

}  // namespace eddy::processors
