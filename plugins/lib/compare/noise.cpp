#include "plugins/lib/compare/noise.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace eddy::compare {
namespace {

/// A sign test of two counts that are alike if the versions are. Chance passes it about once in
/// 4,000 times. It takes 13 to none.
bool outweighs(std::size_t suspect, std::size_t contrary) {
  constexpr double deviations = 3.5;
  const auto more = static_cast<double>(suspect) - static_cast<double>(contrary);
  return more > deviations * std::sqrt(static_cast<double>(suspect + contrary));
}

/// Returns the values on one side of the places of a change.
std::set<const value*> values_at(const differences& all, const change& which,
                                 const value* difference::* side) {
  std::set<const value*> values;
  if (const auto found = all.find(which); found != all.end()) {
    for (const auto& place : found->second) values.insert(place.*side);
  }
  return values;
}

}  // namespace

differences noise_model::add(const trial& responses, const rules& how) {
  const auto& [expected, actual, control] = responses;
  auto found = differences_between(expected, actual, how);
  excused_values excused;
  const auto noise =
      control ? differences_between(*control, expected, how, &excused) : differences{};
  std::optional<differences> from_control;
  if (control && !control->is_live && !excused.empty() && !found.empty()) {
    // What only the recording has masked is no difference between the live responses either.
    from_control = differences_between(*control, actual, how, &excused);
    for (auto& [which, places] : found) {
      std::erase_if(places, [&](const auto& place) {
        return excused.contains(place.expected) && excused.contains(place.actual);
      });
    }
    std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  }
  for (const auto& [which, place] : noise) ++counts_[which].in_control;

  // Only a control with the same status and a whole body can side with either response.
  const bool control_counts =
      control && control->status == expected.status && control->body_form == expected.body_form;
  ++trials_;
  for (auto& [which, places] : found) {
    auto& own = counts_[which];
    ++own.in_candidate;
    if (which.has_direction()) continue;
    // One noisy item of an array does not excuse the others.
    const auto unsettled = values_at(noise, which, &difference::actual);
    if (!unsettled.empty()) {
      if (!from_control) from_control = differences_between(*control, actual, how);
      const auto unlike_candidate = values_at(*from_control, which, &difference::expected);
      const bool sides_with_candidate = std::ranges::any_of(
          noise.at(which),
          [&](const auto& place) { return !unlike_candidate.contains(place.expected); });
      own.expected_alone += sides_with_candidate ? 1 : 0;
    }
    std::erase_if(places, [&](const auto& place) { return unsettled.contains(place.expected); });
    own.candidate_alone += control_counts && !places.empty() ? 1 : 0;
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  return found;
}

void noise_model::merge(const noise_model& more) {
  trials_ += more.trials_;
  for (const auto& [which, other] : more.counts_) {
    auto& own = counts_[which];
    own.in_candidate += other.in_candidate;
    own.in_control += other.in_control;
    own.candidate_alone += other.candidate_alone;
    own.expected_alone += other.expected_alone;
  }
}

noise_model::counts noise_model::counts_of(const change& which) const {
  const auto found = counts_.find(which);
  return found != counts_.end() ? found->second : counts{};
}

std::size_t noise_model::regressions(const change& which) const {
  const auto own = counts_of(which);
  if (which.has_direction()) {
    // Noise goes both ways. A change since the recording goes one way, and excuses nothing.
    const auto back = counts_of(which.opposite());
    const bool noisy = own.in_control != 0 || (back.in_control != 0 && back.in_candidate != 0);
    return !noisy || outweighs(own.in_candidate, back.in_candidate) ? own.in_candidate : 0;
  }
  if (own.in_control == 0) return own.in_candidate;
  // Data that has changed since the recording differs in the control, but not from call to call.
  const bool only_drifted =
      own.expected_alone == 0 && own.in_candidate <= 2 * own.candidate_alone &&
      (own.in_control * 10 <= trials_ || outweighs(own.in_control, own.in_candidate));
  return only_drifted || outweighs(own.candidate_alone, own.expected_alone) ? own.candidate_alone
                                                                            : 0;
}

std::vector<change> noise_model::seen() const {
  std::vector<change> all;
  for (const auto& [which, own] : counts_) {
    if (own.in_candidate != 0) all.push_back(which);
  }
  return all;
}

}  // namespace eddy::compare
