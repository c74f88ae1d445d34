#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct parallel_messages final : plugin::processor {
  std::size_t cap = 0;
  plugin::processor_list steps;

  static void describe(plugin::spec<parallel_messages>& spec) {
    spec.name("parallel")
        .summary(
            "Like `for_each`, but processes the messages concurrently. The batch keeps its order.");
    spec.field("cap", &parallel_messages::cap,
               "The most messages of a batch that are in flight at once. 0 is no limit.");
    spec.field("processors", &parallel_messages::steps, "The processors to run on each message.")
        .required();
    spec.example({.config = "{cap: 8, processors: [{mapping: 'root = this + 1'}]}",
                  .input = "1",
                  .output = "2"});
  }

  plugin::processor_traits traits() const override {
    return {.needs_whole_batch = true, .per_message = true, .nests_singly = true};
  }

  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto work = [this](delivery& one) { return steps.process(one); };
    return evaluation::process_individually(job, here.loop, work,
                                            cap != 0 ? cap : job.messages.size());
  }
};

}  // namespace

void add_parallel(plugin::registry& registry) { registry.add<parallel_messages>(); }

}  // namespace eddy::processors
