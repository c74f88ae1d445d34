#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "plugins/lib/compare/difference.hpp"

namespace eddy::compare {

/// The responses to one request.
struct trial {
  /// From the current version of a service.
  reply expected;
  /// From the candidate.
  reply actual;
  /// Another from the current version. What differs from `expected` here is noise.
  std::optional<reply> control;
};

/// Tells a candidate's regressions at one endpoint from the changes that happen anyway.
///
/// A change that the control never shows is a regression, however rare. One that it does show is
/// noise, unless the candidate is the odd one out far more often than chance allows.
class noise_model {
 public:
  /// Counts a trial. Returns its differences, without those that its own control explains.
  differences add(const trial& responses, const rules& how);
  void merge(const noise_model& more);

  /// Returns how many trials show this change as a regression, by all trials so far.
  std::size_t regressions(const change& which) const;
  /// The changes that the candidate has shown.
  std::vector<change> seen() const;

  /// The number of changes that it keeps counts for.
  std::size_t size() const { return counts_.size(); }
  bool empty() const { return trials_ == 0; }

 private:
  struct counts {
    std::size_t in_candidate = 0;
    std::size_t in_control = 0;
    /// The trials in which only one of the three responses differs.
    std::size_t candidate_alone = 0;
    std::size_t expected_alone = 0;
  };

  counts counts_of(const change& which) const;

  std::map<change, counts> counts_;
  std::size_t trials_ = 0;
};

}  // namespace eddy::compare
