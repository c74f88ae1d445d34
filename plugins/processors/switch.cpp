#include <algorithm>

#include "bloblang/config.hpp"
#include "core/plugin/catalogue.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/support/cases.hpp"
#include "plugins/support/sub_batch.hpp"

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

struct switch_processor final : plugin::processor {
  std::vector<processor_case> cases;

  static void describe(plugin::spec<switch_processor>& spec) {
    spec.name("switch").summary(
        "Runs the processors of the first case whose check a message passes. One that passes none "
        "goes on unchanged. A batch keeps its order, and neighbours that pass the same check are "
        "processed together. A body streams on unless a check or processor that it reaches reads "
        "it.");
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
    }
    // A case that falls through runs the same copies of the next one's processors.
    for (auto next = cases.size(); next-- > 1;) {
      if (!cases[next - 1].fallthrough) continue;
      std::ranges::copy(cases[next].processors.running,
                        std::back_inserter(cases[next - 1].processors.running));
    }
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto messages = std::exchange(job.messages, {});
    auto matched = co_await support::match_cases(tests, messages, here.loop);
    if (!matched) co_return fail(std::move(matched.error()));
    auto& matches = *matched;

    for (std::size_t i = 0; i < messages.size();) {
      const auto& passed = matches[i].cases;
      if (passed.empty()) {
        if (matches[i].failure) plugin::flag(messages[i], std::move(*matches[i].failure), here);
        job.messages.push_back(std::move(messages[i++]));
        continue;
      }
      const auto chosen = passed.front();
      batch neighbours;
      for (; i < messages.size() && matches[i].cases == passed; ++i) {
        tests[chosen].admit(neighbours.emplace_back(std::move(messages[i])));
      }
      auto processing = support::process_into(job, std::move(neighbours), cases[chosen].processors);
      auto processed = co_await processing;
      if (!processed) co_return processed;
    }
    co_return result<void>{};
  }

  std::vector<support::case_test> tests;
};

}  // namespace

void add_switch(plugin::registry& registry) { registry.add<switch_processor>(); }

}  // namespace eddy::processors
