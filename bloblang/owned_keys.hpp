#pragma once

#include <span>

#include "bloblang/named_keys.hpp"
#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// Adds what a mapping's statements say to `keys.owned` and `keys.read_first`.
void find_owned_keys(std::span<const syntax::statement> statements, named_keys& keys);

}  // namespace eddy::bloblang
