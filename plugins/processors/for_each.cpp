#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct for_each_message final : plugin::processor {
  plugin::processor_list steps;

  static void describe(plugin::spec<for_each_message>& spec) {
    spec.name("for_each")
        .summary("Runs processors on one message after another, each as a batch of its own.");
    spec.value(&for_each_message::steps,
               "The processors. Their results are joined into one batch again.");
    spec.example({.config = "[{mapping: 'root = batch_size()'}]", .input = "a", .output = "1"});
  }

  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  plugin::processor_traits traits() const override {
    return {.per_message = true, .nests_singly = true};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    return evaluation::process_individually(job, here.loop,
                                            [this](delivery& one) { return steps.process(one); });
  }
};

}  // namespace

void add_for_each(plugin::registry& registry) { registry.add<for_each_message>(); }

}  // namespace eddy::processors
