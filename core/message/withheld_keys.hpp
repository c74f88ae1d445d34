#pragma once

#include "core/message/metadata.hpp"

namespace eddy {

/// Withholds from a message's `keys` what a call in a branch has withheld from its `copy` of them.
inline void withhold_like(const metadata& copy, metadata& keys) {
  keys.withhold_if([&](const meta_entry& one) {
    return one.source >= meta_source::header && copy.find(one.key) == nullptr &&
           copy.entry(one.key) != nullptr;
  });
}

}  // namespace eddy
