#pragma once

#include <optional>
#include <string_view>

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// The function that gives its arguments as an array, where an array literal would skip some.
inline constexpr std::string_view fold_parts_function = "fold parts";

/// Bloblang builds an object, an array or a string from many parts with
/// `fold({}, x -> x.usage_counter.merge(part))`, with `assign`, `append` or `concat` in place of
/// `merge`, or with `x.usage_counter + part`. Run as written, that copies the tally at each step
/// and takes quadratic time.
///
/// If `invocation` is such a fold, also with `if` or `match` around the step, and nothing else
/// reads the tally, this gives a call of the method "fold merge" (or "fold +", and so on). Its
/// query gives each step's parts, which it joins once.
std::optional<syntax::node> rewrite_fold(const syntax::node& invocation);

}  // namespace eddy::bloblang
