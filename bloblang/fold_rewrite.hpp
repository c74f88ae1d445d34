#pragma once

#include <optional>
#include <string_view>

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// An internal function that returns its arguments as an array. An array literal would not do,
/// because it skips `deleted()` and nothing.
inline constexpr std::string_view fold_parts_function = "fold parts";

/// Makes an accumulating `fold` take linear time. Bloblang builds an object, an array or a string
/// with `fold({}, x -> x.tally.merge(part))`, with `assign`, `append` or `concat` in place of
/// `merge`, or with `x.tally + part`. Run as written, that copies the tally at each step, which
/// takes quadratic time.
///
/// If `invocation` is such a fold and nothing else reads the tally, returns a call of the internal
/// method "fold merge" (or "fold +", and so on). That method collects each step's parts and joins
/// them once. The step may be inside `if` or `match`.
std::optional<syntax::node> rewrite_fold(const syntax::node& invocation);

}  // namespace eddy::bloblang
