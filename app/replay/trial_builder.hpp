#pragma once

#include <optional>
#include <string>

#include "app/replay/findings.hpp"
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

/// Masks the live responses as the record was masked, and gives each response its part.
compare::trial trial_of(const archive::record& stored, const live_responses& live,
                        const compare::rules& how);

}  // namespace eddy::app
