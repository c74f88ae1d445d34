#include "plugins/lib/evaluation/branch.hpp"

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct branch_processor final : plugin::processor, evaluation::branch {
  static void describe(plugin::spec<branch_processor>& spec) {
    spec.name("branch").summary(
        "Runs processors on a request built from each message, and maps their result back onto the "
        "message. If any step fails, the message stays unchanged and is marked as errored. A "
        "message that is already errored skips the branch, except in a `catch`.");
    spec.include<evaluation::branch>();
    spec.example({.config = "request_map: root = this.name\n"
                            "processors: [{mapping: 'root = content().length()'}]\n"
                            "result_map: root.letters = this",
                  .input = R"({"name":"ada"})",
                  .output = R"({"letters":3,"name":"ada"})"});
  }

  plugin::body_use needs() const override { return plugin::reading_if(reads_body()); }
  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto running = run(job, {}, here);
    auto made = co_await running;
    if (!made) co_return fail(std::move(made.error()));
    auto merging = merge(*made, job, here);
    co_return co_await merging;
  }
};

}  // namespace

void add_branch(plugin::registry& registry) { registry.add<branch_processor>(); }

}  // namespace eddy::processors
