#pragma once

#include <optional>

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// Bloblang builds an object or an array from many parts with
/// `fold({}, x -> x.tally.merge(part))`, or with `assign`, `append` or `concat` in place of
/// `merge`. Run as written, that copies the tally at each step and takes quadratic time.
///
/// If `invocation` is such a fold and the part does not read the tally, this gives a call of the
/// method "fold merge" (or "fold assign", and so on), which gathers the parts and joins them once.
std::optional<syntax::node> rewrite_fold(const syntax::node& invocation);

}  // namespace eddy::bloblang
