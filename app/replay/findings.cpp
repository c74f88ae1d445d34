#include "app/replay/findings.hpp"

#include <algorithm>

namespace eddy::app {
namespace {

constexpr std::size_t examples_of_each = 3;
/// Past this, a change gets only its first example.
constexpr std::size_t many_examples = 2000;
constexpr std::size_t max_examples = 10'000;
constexpr std::size_t max_changes = 500'000;

}  // namespace

std::size_t comparison_result::regressions() const {
  std::size_t count = 0;
  for (const auto& one : endpoints) count += one.regressions.size();
  return count;
}

findings::findings(compare::rules how, const std::vector<std::string>& endpoint_patterns)
    : rules_{std::move(how)} {
  for (const auto& pattern : endpoint_patterns) names_.add_pattern(pattern);
}

void findings::endpoint::merge(endpoint&& more) {
  noise.merge(more.noise);
  requests += more.requests;
  expected_durations.merge(more.expected_durations);
  actual_durations.merge(more.actual_durations);
  for (auto& [which, others] : more.examples) {
    auto& own = examples[which];
    for (auto& one : others) {
      if (own.size() < examples_of_each) own.push_back(std::move(one));
    }
  }
}

void findings::add(const std::string& name, const archive::record& stored,
                   const compare::trial& responses,
                   const std::function<std::set<const value*>()>& withheld) {
  const auto& [expected, actual, control] = responses;
  result_.overflowed = changes_ >= max_changes;
  if (!expected.responded || result_.overflowed) {
    ++result_.uncompared;
    return;
  }
  if (expected.body_form == compare::reply::form::unreadable) ++result_.uncompared_bodies;
  auto& own = by_endpoint_[name];
  ++own.requests;
  ++result_.compared;
  if (control && stored.status() != 0 && expected.status != control->status)
    ++result_.unlike_recording;
  own.expected_durations.add(expected.duration_ms);
  if (actual.responded) own.actual_durations.add(actual.duration_ms);

  changes_ -= own.noise.size();
  const auto found = own.noise.add(responses, rules_);
  changes_ += own.noise.size();
  std::optional<std::set<const value*>> masked;
  for (const auto& [which, places] : found) {
    if (examples_ == max_examples) break;
    auto& shown = own.examples[which];
    if (shown.size() >= (examples_ < many_examples ? examples_of_each : 1)) continue;
    if (!masked) masked = withheld();
    shown.push_back(example_of(stored, responses, places.front(), *masked));
    ++examples_;
  }
}

comparison_result findings::result() && {
  for (auto& [name, own] : names_.settle(std::move(by_endpoint_))) {
    auto& made = result_.endpoints.emplace_back(name, own.requests, own.expected_durations,
                                                own.actual_durations);
    for (const auto& which : own.noise.seen()) {
      if (const auto count = own.noise.regressions(which); count != 0) {
        made.regressions.push_back({which, count, std::move(own.examples[which])});
      } else {
        made.noise.push_back(which);
      }
    }
    std::ranges::stable_sort(made.regressions, std::greater{}, &endpoint_result::regression::count);
  }
  std::ranges::stable_sort(result_.endpoints, std::greater{}, [](const endpoint_result& one) {
    return std::pair{!one.regressions.empty(), one.requests};
  });
  return std::move(result_);
}

}  // namespace eddy::app
