#include <algorithm>

#include "core/async/pause.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/pieces.hpp"
#include "plugins/lib/wrappers/recovery.hpp"

namespace eddy::processors {
namespace {

struct retry_processor final : plugin::processor {
  wrappers::retry_schedule schedule{.max_interval = std::chrono::seconds{10},
                                    .max_elapsed_time = std::chrono::minutes{1}};
  plugin::processor_list steps;
  bool parallel = false;
  std::uint32_t max_retries = 0;

  static void describe(plugin::spec<retry_processor>& spec) {
    spec.name("retry").summary(
        "Runs processors on each message, and retries from the original message while the result "
        "is errored. When attempts or time run out, the last result is passed on with its error. "
        "It sets `retry_count` to the number of failed attempts, and `backoff_duration` to the "
        "nanoseconds spent waiting between them. A message that is already errored skips this "
        "processor, except in a `catch`.");
    spec.field("backoff", &retry_processor::schedule, "The waits between attempts.");
    spec.field("processors", &retry_processor::steps, "The processors to run on each attempt.")
        .required()
        .not_empty();
    spec.field("parallel", &retry_processor::parallel,
               "Processes the messages of a batch concurrently.");
    spec.field("max_retries", &retry_processor::max_retries,
               "The most attempts, the first included. 0 is no limit.");
    spec.example({.config = "backoff: {initial_interval: 1ms}\n"
                            "processors:\n"
                            "  - mapping: root = if counter() < 3 { throw(\"not yet\") }",
                  .input = "hello",
                  .output = "hello"});
  }

  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  plugin::processor_traits traits() const override {
    return {.waits = true, .repeats = true, .per_message = true, .nests_singly = true};
  }

  std::vector<std::string_view> metadata_keys() const override {
    return {"retry_count", "backoff_duration"};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto work = [this, &here](delivery& one) { return run_with_retries(one, here); };
    return evaluation::process_individually(job, here.loop, work,
                                            parallel ? job.messages.size() : 1);
  }

  future<result<void>> run_with_retries(delivery& job, const plugin::host& here) const {
    if (has_unhandled_error(job.messages.front())) co_return result<void>{};
    auto original = job.messages;
    const auto caught = std::exchange(original.front().error, nullptr);
    const bool routed = std::exchange(original.front().error_routed, false);
    auto timer = schedule.timer();
    std::uint64_t failures = 0;
    duration waited{};
    delivery attempt;
    for (;;) {
      attempt = {job.origin, original};
      auto processed = co_await steps.process(attempt);
      if (!processed) co_return processed;
      attempt.flatten();
      if (std::ranges::none_of(attempt.messages, is_errored) || ++failures == max_retries) break;
      const auto gap = timer.next_gap(slowest_error(attempt.messages), *job.origin);
      if (!gap && job.origin->abandoned()) co_return fail(abandoned_error(*job.origin));
      if (!gap) break;
      auto paused = co_await pause(here.loop, *gap, *job.origin);
      if (!paused) co_return paused;
      waited += *gap;
    }

    if (attempt.answer) job.answer = std::move(attempt.answer);
    job.messages = std::move(attempt.messages);
    for (auto& made : job.messages) {
      made.meta.adopt("retry_count", failures, meta_source::builtin);
      made.meta.adopt("backoff_duration", waited.count(), meta_source::builtin);
      if (made.error || !made.meta.policy().reject_errored) continue;
      made.error = caught;
      made.error_routed = routed;
    }
    co_return result<void>{};
  }

  /// Returns the error with the longest Retry-After. At least one message must be errored.
  static const error& slowest_error(const batch& messages) {
    return *std::ranges::max_element(messages, {}, [](const message& one) {
              return one.error ? duration{one.error->retry_after} : duration::min();
            })->error;
  }

  static bool is_errored(const message& one) { return one.error != nullptr; }
};

}  // namespace

void add_retry(plugin::registry& registry) { registry.add<retry_processor>(); }

}  // namespace eddy::processors
