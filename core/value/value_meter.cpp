#include "core/value/value_meter.hpp"

#include <limits>

#include <fmt/core.h>

#include "core/message/metadata.hpp"

namespace eddy {

void value_meter::reserve(std::size_t latest) {
  const auto& policy = subject_.policy();
  const auto limit = max_value_memory(policy.limits);
  // A vector that has just grown is about to free its old buffer, which is half the new size.
  const auto needed = used_ - static_cast<std::ptrdiff_t>(latest / 2);
  if (needed <= allowed_) return;
  if (std::cmp_greater(needed, limit)) {
    throw over_budget{
        {fault::too_large,
         fmt::format("the values need more memory than limits.max_buffered_bytes allows "
                     "({} bytes)",
                     limit)}};
  }
  // If no caller waits, refusing would set the message aside. It may exceed the budget, and its
  // input pauses instead.
  const auto* origin = subject_.origin();
  const auto ceiling =
      origin != nullptr && origin->caller_waits() ? limit : std::numeric_limits<std::size_t>::max();
  if (allowed_ == step) reserved_ = usage_counter::reservation{policy.memory->values};
  // The first `step` bytes were never reserved, so this brings the reservation to `needed`.
  if (!reserved_.grow(static_cast<std::size_t>(needed - allowed_ + step), ceiling)) {
    throw over_budget{{fault::unavailable, "the values in memory fill limits.max_buffered_bytes"}};
  }
  allowed_ = needed + step;
}

std::shared_ptr<const usage_counter::reservation> value_meter::keep() const {
  return std::make_shared<usage_counter::reservation>(
      subject_.policy().memory->values.take(static_cast<std::size_t>(used_)));
}

}  // namespace eddy
