#include "core/value_meter.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "core/metadata.hpp"
#include "core/payload.hpp"

namespace eddy {
namespace {

/// For one parse or one mapping. The three are equal by default, and raising any of them makes
/// room.
std::size_t most_value_memory(const limits& bounds) {
  return std::max(
      {bounds.max_buffered_bytes, 16 * bounds.max_body_bytes, 4 * bounds.max_value_bytes});
}

}  // namespace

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
  const auto unbounded = std::numeric_limits<std::size_t>::max();
  const auto ceiling = origin != nullptr && origin->caller_waits()
                           ? most + std::min(rules.limits.max_buffered_bytes, unbounded - most)
                           : unbounded;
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
