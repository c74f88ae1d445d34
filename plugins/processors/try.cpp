#include <algorithm>

#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/hosted_processor.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct try_processor final : plugin::processor {
  plugin::processor_list steps;

  static void describe(plugin::spec<try_processor>& spec) {
    spec.name("try").summary(
        "Runs processors on each message until one of them fails. An errored message skips the "
        "remaining processors, or all of them if it arrives errored, and keeps its error for a "
        "later `catch`.");
    spec.value(&try_processor::steps,
               "The processors. They see the messages of a batch one at a time, but see the parts "
               "of a multipart request together until a part fails.");
    spec.example({.config = R"([{mapping: 'root = this.n + 1'}, {mapping: 'root = this * 2'}])",
                  .input = R"({"n":2})",
                  .output = "6"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }
  plugin::processor_traits traits() const override {
    return {.resumes = true, .per_message = true};
  }
  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  future<result<void>> resume(delivery& job, const plugin::host& here) override {
    return process(job, here);
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    for (const auto& step : steps.running) {
      if (job.messages.empty()) break;
      // Keep a multipart request's parts together, or forwarding it would send several requests.
      const auto is_part_without_error = [](const message& one) {
        return one.is_part && !one.error;
      };
      const bool together =
          job.resume_after != nullptr || std::ranges::all_of(job.messages, is_part_without_error);
      const auto alone = [&step](delivery& one) { return unless_errored(*step, one); };
      auto processing =
          together ? step->process(job) : evaluation::process_individually(job, here.loop, alone);
      auto processed = co_await processing;
      if (!processed) co_return processed;
      job.flatten();
    }
    co_return result<void>{};
  }

  static future<result<void>> unless_errored(plugin::hosted_processor& step, delivery& one) {
    if (one.messages.front().error) co_return result<void>{};
    co_return co_await step.process(one);
  }
};

}  // namespace

void add_try(plugin::registry& registry) { registry.add<try_processor>(); }

}  // namespace eddy::processors
