#include "plugins/lib/evaluation/cases.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/plugin/body_use.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::evaluation {
namespace {

result<bool> passes(std::span<const case_test> tests, std::size_t number, const batch& messages,
                    std::size_t index) {
  const auto& check = tests[number].check;
  if (check.empty()) return true;
  auto verdict = check.query(messages, index);
  if (!verdict) return fail(std::move(verdict.error()));
  if (verdict->is_bool()) return verdict->as_bool();
  return fail(fault::processing,
              fmt::format("the check of case {} gave neither true nor false", number));
}

/// Collects streams and splits multipart bodies. Each part inherits its parent's matches so far.
future<result<void>> prepare_bodies(batch& messages, std::vector<case_match>& matches,
                                    scheduler& loop) {
  batch opened;
  std::vector<case_match> inherited;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    batch parts;
    parts.push_back(std::move(messages[i]));
    auto ready = co_await plugin::prepare(parts, plugin::body_use::parts, loop);
    if (!ready) co_return ready;
    inherited.insert(inherited.end(), parts.size(), matches[i]);
    std::ranges::move(parts, std::back_inserter(opened));
  }
  messages = std::move(opened);
  matches = std::move(inherited);
  co_return result<void>{};
}

}  // namespace

future<result<std::vector<case_match>>> match_cases(std::span<const case_test> tests,
                                                    batch& messages, scheduler& loop) {
  const auto settled = [tests](const case_match& match) {
    return match.failure || (!match.cases.empty() && !tests[match.cases.back()].continues);
  };
  std::vector<case_match> matches(messages.size());
  for (std::size_t number = 0; number < tests.size(); ++number) {
    if (std::ranges::all_of(matches, settled)) break;
    const bool reads = tests[number].check.reads_body();
    if (!plugin::prepared(messages, plugin::reading_if(reads))) {
      auto opened = co_await prepare_bodies(messages, matches, loop);
      if (!opened) co_return fail(std::move(opened.error()));
    }
    const auto test_one = [&](std::size_t i) {
      if (settled(matches[i])) return;
      auto passed = passes(tests, number, messages, i);
      if (!passed) {
        matches[i].failure = std::move(passed.error());
      } else if (*passed) {
        matches[i].cases.push_back(number);
      }
    };
    auto testing = evaluate_each(loop, messages.front().meta.origin(), is_heavy(messages, reads),
                                 messages.size(), test_one);
    if (auto tested = co_await testing; !tested) co_return fail(std::move(tested.error()));
  }
  co_return matches;
}

}  // namespace eddy::evaluation
