#pragma once

#include <algorithm>
#include <functional>

#include "core/http/header_block.hpp"

namespace eddy::routes {

/// Appends to `own` each of `defaults` whose header it does not have. `name_of` gives an entry's.
template <class Entries, class Name>
void inherit_headers(const Entries& defaults, Entries& own, Name name_of) {
  for (const auto& entry : defaults) {
    const auto replaces = [&](const auto& one) {
      return same_header(std::invoke(name_of, one), std::invoke(name_of, entry));
    };
    if (std::ranges::none_of(own, replaces)) own.push_back(entry);
  }
}

}  // namespace eddy::routes
