#include <algorithm>

#include "bloblang/config.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/cases.hpp"
#include "plugins/lib/evaluation/pacing.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct processor_case {
  bloblang::mapping check;
  plugin::processor_list processors;
  bool fallthrough = false;

  static void describe(config::spec<processor_case>& spec) {
    spec.field("check", &processor_case::check,
               "A query that returns true or false. An empty check is true. If the query fails, "
               "the message is marked as errored and no case runs. If an errored message passes a "
               "check that calls `error()` or `errored()`, outputs accept it from then on.");
    spec.field("processors", &processor_case::processors,
               "The processors to run on the messages that pass.");
    spec.field("fallthrough", &processor_case::fallthrough,
               "Also runs the next case's processors, without testing its check.");
  }
};

/// Returns true if any of these processors, at any depth, behaves differently on part of a batch.
bool need_whole_batch(const plugin::processor_list& steps) {
  return std::ranges::any_of(steps.plans, [](const auto& plan) {
    return plan.prototype->traits().needs_whole_batch ||
           std::ranges::any_of(plan.prototype->nested(),
                               [](plugin::nesting in) { return need_whole_batch(*in.steps); });
  });
}

struct switch_processor final : plugin::processor {
  std::vector<processor_case> cases;

  static void describe(plugin::spec<switch_processor>& spec) {
    spec.name("switch").summary(
        "Runs the processors of the first case whose check a message passes. A message that passes "
        "no check is unchanged. A batch keeps its order. A body keeps streaming unless it reaches "
        "a check or processor that reads it.");
    spec.value(&switch_processor::cases, "The cases, in the order they are tested.").required();
    spec.example({.config = R"([{check: 'this.n > 9', processors: [{mapping: 'root = "many"'}]}])",
                  .input = R"({"n":12})",
                  .output = "many"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }

  plugin::processor_traits traits() const override {
    return {.resumes = true, .per_message = true};
  }

  std::vector<plugin::nesting> nested() const override {
    std::vector<plugin::nesting> all;
    all.reserve(cases.size());
    for (const auto& one : cases) all.push_back({&one.processors, one.fallthrough});
    return all;
  }

  void open(const plugin::host& here) override {
    for (auto& one : cases) {
      one.processors.open(here);
      tests.push_back({one.check});
      takes_whole_batch.push_back(need_whole_batch(one.processors));
    }
    // A case that falls through runs the same copies of the next one's processors.
    for (auto next = cases.size(); next-- > 1;) {
      if (!cases[next - 1].fallthrough) continue;
      if (takes_whole_batch[next]) takes_whole_batch[next - 1] = true;
      std::ranges::copy(cases[next].processors.running,
                        std::back_inserter(cases[next - 1].processors.running));
    }
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto messages = std::exchange(job.messages, {});
    auto matched = co_await evaluation::match_cases(tests, messages, here.loop);
    if (!matched) co_return fail(std::move(matched.error()));
    auto& matches = *matched;

    // The results, at the index of the message that they came from.
    std::vector<batch> results(messages.size());
    evaluation::response_joiner responses{job};
    evaluation::time_slice slice;
    for (const auto& indexes : group(matches)) {
      auto& match = matches[indexes.front()];
      delivery piece{job.origin};
      for (const auto i : indexes) piece.messages.push_back(std::move(messages[i]));
      if (match.failure) plugin::set_error(piece.messages.front(), std::move(*match.failure), here);
      if (!match.cases.empty()) {
        const auto chosen = match.cases.front();
        for (auto& one : piece.messages) tests[chosen].mark_error_routed(one);
        result<void> processed;
        if (slice.spent()) processed = co_await slice.renew(here.loop, *job.origin);
        if (processed) processed = co_await cases[chosen].processors.process(piece);
        if (!processed) co_return processed;
      }
      responses.take_from(piece);
      piece.flatten();
      for (std::size_t n = 0; n < piece.messages.size(); ++n) {
        results[indexes[std::min(n, indexes.size() - 1)]].push_back(std::move(piece.messages[n]));
      }
    }
    for (auto& made : results) std::ranges::move(made, std::back_inserter(job.messages));
    co_return result<void>{};
  }

  /// Returns the groups of message indexes to process together. A group is normally a run of
  /// adjacent messages, so that order is kept even if processors add or drop messages.
  std::vector<std::vector<std::size_t>> group(
      std::span<const evaluation::case_match> matches) const {
    std::vector<std::vector<std::size_t>> groups;
    std::vector<std::optional<std::size_t>> latest(cases.size());
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (matches[i].cases.empty()) {
        groups.push_back({i});
        continue;
      }
      const auto chosen = matches[i].cases.front();
      auto& open = latest[chosen];
      if (!open || (!takes_whole_batch[chosen] && groups[*open].back() + 1 != i)) {
        open = groups.size();
        groups.emplace_back();
      }
      groups[*open].push_back(i);
    }
    return groups;
  }

  std::vector<evaluation::case_test> tests;
  /// For each case, whether its processors must get all matching messages in one batch.
  std::vector<bool> takes_whole_batch;
};

}  // namespace

void add_switch(plugin::registry& registry) { registry.add<switch_processor>(); }

}  // namespace eddy::processors
