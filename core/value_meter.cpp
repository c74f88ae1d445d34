#include "core/value_meter.hpp"

#include <limits>

#include <fmt/core.h>

#include "core/memory_budget.hpp"
#include "core/metadata.hpp"
#include "core/payload.hpp"

namespace eddy {

void value_meter::claim(std::size_t latest) {
  const auto& rules = subject_.rules();
  const auto most = most_value_memory(rules.limits);
  // Half of a vector that has just grown replaces the old one, which is about to be freed.
  const auto needed = used_ - static_cast<std::ptrdiff_t>(latest / 2);
  if (needed <= allowed_) return;
  if (std::cmp_greater(needed, most)) {
    throw refusal{{fault::too_large,
                   fmt::format("the values need more memory than limits.max_buffered_bytes allows "
                               "({} bytes)",
                               most)}};
  }
  // Bodies alone may fill the budget, and must still be read. A message that nobody waits for is
  // not refused, since that would set it aside: its input pauses instead.
  const auto* origin = subject_.origin();
  const auto ceiling = origin != nullptr && origin->caller_waits()
                           ? ceiling_with_values(rules.limits)
                           : std::numeric_limits<std::size_t>::max();
  if (allowed_ == step) claimed_ = tally::share{*rules.buffered};
  if (!claimed_.grow(static_cast<std::size_t>(needed - allowed_ + step), ceiling)) {
    throw refusal{budget_spent()};
  }
  allowed_ = needed + step;
}

std::shared_ptr<const tally::share> value_meter::keep() const {
  return std::make_shared<tally::share>(
      subject_.rules().buffered->take(static_cast<std::size_t>(used_)));
}

}  // namespace eddy
