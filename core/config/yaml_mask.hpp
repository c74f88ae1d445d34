#pragma once

#include <string>
#include <string_view>

#include "core/config/source_text.hpp"

namespace eddy::config {

/// Returns the text that libyaml reads: `yaml`, with each byte replaced that configs may hold and
/// libyaml would refuse. No byte moves and all are ASCII, so libyaml's marks are offsets in `yaml`.
std::string mask_for_libyaml(std::string_view yaml);

/// Restores the bytes of `yaml` in a scalar that was parsed from `masked`.
traced_scalar unmask(const traced_scalar& parsed, std::string_view masked, std::string_view yaml);

}  // namespace eddy::config
