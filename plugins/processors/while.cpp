#include <algorithm>

#include <fmt/core.h>

#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::processors {
namespace {

struct while_loop final : plugin::processor {
  bool at_least_once = false;
  std::uint64_t max_loops = 0;
  bloblang::mapping check;
  plugin::processor_list steps;

  static void describe(plugin::spec<while_loop>& spec) {
    spec.name("while").summary(
        "Runs processors on a batch repeatedly, while its first message passes a check. The loop "
        "ends if that message is errored, unless the check calls `errored()` or `error()`. It also "
        "ends at the request's `timeout`.");
    spec.field("at_least_once", &while_loop::at_least_once, "Skips the first check.");
    spec.field("max_loops", &while_loop::max_loops, "The most rounds. 0 is no limit.");
    spec.field("check", &while_loop::check,
               "A query that returns true or false. If the query fails, the loop ends and the "
               "batch is marked as errored. With `error_handling.strategy: none`, the failure is "
               "only logged.")
        .required()
        .not_empty();
    spec.field("processors", &while_loop::steps, "The processors to run in each round.").required();
    spec.example({.config = "{check: this < 100, processors: [{mapping: 'root = this * 2'}]}",
                  .input = "3",
                  .output = "192"});
  }

  plugin::body_use needs() const override { return plugin::reading_if(check.reads_body()); }
  plugin::processor_traits traits() const override { return {.repeats = true}; }
  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    evaluation::time_slice slice;
    bool again = at_least_once;
    if (!again) again = co_await passes(job, here);
    for (std::uint64_t rounds = 1; again; ++rounds) {
      auto processed = co_await steps.process(job);
      if (!processed || job.messages.empty() || rounds == max_loops) co_return processed;
      // Stop on an errored message, because further rounds would make no progress.
      if (has_unhandled_error(job.messages.front()) && !check.reads_error()) break;
      if (auto fitting = fits_in_memory(job); !fitting) co_return fitting;
      if (slice.spent() || job.origin->abandoned()) {
        auto renewed = co_await slice.renew(here.loop, *job.origin);
        if (!renewed) co_return renewed;
      }
      again = co_await passes(job, here);
    }
    co_return result<void>{};
  }

  future<bool> passes(delivery& job, const plugin::host& here) const {
    result<bool> verdict;
    const auto evaluate = [&](std::size_t first) {
      verdict = evaluation::evaluate_check(check, job.messages, first);
    };
    auto evaluating = evaluation::evaluate_each(
        here.loop, check.reads_body() && heavy(job.messages), 1, evaluate);
    co_await evaluating;
    if (!verdict && job.origin->policy->reject_errored) {
      fail_unfinished(job, verdict.error(), here);
    } else if (!verdict) {
      here.log(log::level::error, "the check failed, so the loop ends", job.origin.get(),
               {{"error", verdict.error().summary}});
    }
    co_return verdict.value_or(false);
  }

  static void fail_unfinished(delivery& job, const error& cause, const plugin::host& here) {
    // One line in the log is enough for them all.
    auto marked = job.messages.front();
    plugin::set_error(marked, cause, here);
    const auto mark = [&](message& one) {
      if (has_unhandled_error(one)) return;
      one.error = marked.error;
      one.error_routed = false;
    };
    std::ranges::for_each(job.messages, mark);
    for (auto& later : job.extra_batches) std::ranges::for_each(later, mark);
  }

  /// A loop that multiplies its messages would fill the memory long before any timeout.
  static result<void> fits_in_memory(const delivery& job) {
    constexpr std::size_t max_messages = 250'000;
    auto count = job.messages.size();
    for (const auto& later : job.extra_batches) count += later.size();
    if (count <= max_messages) return {};
    return fail(fault::processing, fmt::format("a loop has made over {} messages", max_messages));
  }
};

}  // namespace

void add_while(plugin::registry& registry) { registry.add<while_loop>(); }

}  // namespace eddy::processors
