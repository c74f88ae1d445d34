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
               "A query that gives true or false. An empty one is true. If it fails, the message "
               "is flagged and no case runs. A flagged message that passes a check which calls "
               "`error()` or `errored()` is accepted by outputs from then on.");
    spec.field("processors", &processor_case::processors, "They run on the messages that pass.");
    spec.field("fallthrough", &processor_case::fallthrough,
               "Runs the next case's processors as well, without asking its check.");
  }
};

/// Whether these processors, or any inside them, do something else when given only part of a batch.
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
        "Runs the processors of the first case whose check a message passes. One that passes none "
        "goes on unchanged. A batch keeps its order. A body streams on unless a check or processor "
        "that it reaches reads it.");
    spec.value(&switch_processor::cases, "The cases, in the order they are tested.").required();
    spec.example({.config = R"([{check: 'this.n > 9', processors: [{mapping: 'root = "many"'}]}])",
                  .input = R"({"n":12})",
                  .output = "many"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }

  plugin::processor_traits traits() const override { return {.resumes = true}; }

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
      gathers.push_back(need_whole_batch(one.processors));
    }
    // A case that falls through runs the same copies of the next one's processors.
    for (auto next = cases.size(); next-- > 1;) {
      if (!cases[next - 1].fallthrough) continue;
      if (gathers[next]) gathers[next - 1] = true;
      std::ranges::copy(cases[next].processors.running,
                        std::back_inserter(cases[next - 1].processors.running));
    }
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto messages = std::exchange(job.messages, {});
    auto matched = co_await evaluation::match_cases(tests, messages, here.loop);
    if (!matched) co_return fail(std::move(matched.error()));
    auto& matches = *matched;

    // What has become of each message.
    std::vector<batch> places(messages.size());
    evaluation::response_joiner responses{job};
    evaluation::time_slice slice;
    for (const auto& indexes : group(matches)) {
      auto& match = matches[indexes.front()];
      delivery piece{job.origin};
      for (const auto i : indexes) piece.messages.push_back(std::move(messages[i]));
      if (match.failure) plugin::set_error(piece.messages.front(), std::move(*match.failure), here);
      if (!match.cases.empty()) {
        const auto chosen = match.cases.front();
        for (auto& one : piece.messages) tests[chosen].admit(one);
        result<void> processed;
        if (slice.spent()) processed = co_await slice.renew(here.loop, *job.origin);
        if (processed) processed = co_await cases[chosen].processors.process(piece);
        if (!processed) co_return processed;
      }
      responses.take_from(piece);
      piece.flatten();
      for (std::size_t n = 0; n < piece.messages.size(); ++n) {
        places[indexes[std::min(n, indexes.size() - 1)]].push_back(std::move(piece.messages[n]));
      }
    }
    for (auto& made : places) std::ranges::move(made, std::back_inserter(job.messages));
    co_return result<void>{};
  }

  /// The indexes of the messages that are processed together. As a rule these are neighbours, since
  /// only their results can be put back in order whatever was dropped or added.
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
      if (!open || (!gathers[chosen] && groups[*open].back() + 1 != i)) {
        open = groups.size();
        groups.emplace_back();
      }
      groups[*open].push_back(i);
    }
    return groups;
  }

  std::vector<evaluation::case_test> tests;
  /// For each case, whether it takes all its messages at once.
  std::vector<bool> gathers;
};

}  // namespace

void add_switch(plugin::registry& registry) { registry.add<switch_processor>(); }

}  // namespace eddy::processors
