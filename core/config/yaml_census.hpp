#pragma once

#include "core/config/source_text.hpp"

namespace eddy::config {

/// Throws `malformed_yaml` if the text plainly has too many values or open brackets.
///
/// yaml-cpp keeps every token between brackets, at some 200 bytes each, before it reports the
/// first. libyaml keeps none, so it counts them beforehand. Other faults are left to yaml-cpp.
void refuse_excess(std::string_view yaml, const source_text& source);

}  // namespace eddy::config
