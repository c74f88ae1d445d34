#pragma once

#include <optional>
#include <string>

#include "app/replay/learned_masks.hpp"
#include "app/replay/planner.hpp"
#include "plugins/lib/compare/noise.hpp"
#include "plugins/lib/tap/record.hpp"

namespace eddy::app {

/// The most of a live body that is compared.
inline constexpr std::size_t max_compared_bytes = std::size_t{16} << 20U;

/// What the live services gave for one record.
struct live_responses {
  struct from {
    tap::observation seen;
    std::string_view authority;
  };

  from candidate;
  std::optional<from> baseline;
  /// The baseline's response to a second call, if the recording cannot show the noise.
  std::optional<from> baseline_again;
};

/// Whether a record has a whole response, from which noise can be learned.
bool shows_noise(const archive::record& stored);

/// Makes live responses comparable with a record. What the archive hides, and the credentials that
/// a request was sent with, must not come to light in a report.
class trial_builder {
 public:
  /// `hidden` are more fields to mask. Throws std::invalid_argument for a malformed one.
  explicit trial_builder(const std::vector<std::string>& hidden);

  compare::trial trial_of(const std::string& endpoint, const planned_request& sent,
                          const live_responses& live, const compare::rules& how);

  /// Returns the values of a trial that a report must show masked.
  std::set<const value*> withheld(const archive::record& stored, const compare::trial& responses,
                                  const compare::rules& how) const;

 private:
  learned_masks learned_;
  tap::record_settings settings_{.max_body = max_compared_bytes};
};

}  // namespace eddy::app
