#include "core/plugin/http_route.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/batching/policy.hpp"

namespace eddy::inputs {
namespace {

struct broker final : plugin::input {
  std::vector<plugin::input_plan> inputs;
  std::size_t copies = 1;
  batching::field batching;

  static void describe(plugin::spec<broker>& spec) {
    spec.name("broker").summary(
        "Runs several inputs into one pipeline. Each response and acknowledgement returns to the "
        "input that its message came from.");
    spec.field("inputs", &broker::inputs, "The inputs.").required().not_empty();
    spec.field("copies", &broker::copies,
               "How many copies of each input to run. An HTTP route is served only once.")
        .min(1)
        .max(1024);
    spec.field("batching", &broker::batching, batching::field::doc);
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::vector<const plugin::input_plan*> children() const override {
    std::vector<const plugin::input_plan*> all;
    for (const auto& child : inputs) {
      all.insert(all.end(), plugin::as_route(child) != nullptr ? 1 : copies, &child);
    }
    return all;
  }
};

}  // namespace

void add_broker(plugin::registry& registry) { registry.add<broker>(); }

}  // namespace eddy::inputs
