#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct processor_group final : plugin::processor {
  plugin::processor_list steps;

  static void describe(plugin::spec<processor_group>& spec) {
    spec.name("processors")
        .summary("Groups several processors, so that they can share a label or be a resource.");
    spec.value(&processor_group::steps,
               "The processors. They run as if they were listed in place of the group.");
    spec.example({.config = "[{mapping: 'root = this + 1'}, {mapping: 'root = this * 2'}]",
                  .input = "2",
                  .output = "6"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }
  plugin::processor_traits traits() const override {
    return {.resumes = true, .per_message = true};
  }
  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  future<result<void>> process(delivery& job, const plugin::host& /*here*/) override {
    return steps.process(job);
  }
};

}  // namespace

void add_processors(plugin::registry& registry) { registry.add<processor_group>(); }

}  // namespace eddy::processors
