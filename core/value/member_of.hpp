#pragma once

#include <string_view>

#include "core/value/value.hpp"

namespace eddy {

/// Returns the member of an object, or a null value.
inline const value& member_of(const value& object, std::string_view key) {
  static const value absent;
  const auto* found = object.find(key);
  return found != nullptr ? *found : absent;
}

}  // namespace eddy
