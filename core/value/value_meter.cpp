#include "core/value/value_meter.hpp"

#include <fmt/core.h>

#include "core/message/metadata.hpp"

namespace eddy {

error value_meter::refusal(std::size_t own, std::size_t limit) {
  // The request's earlier documents are in the budget too, so it is refused before `own` reaches
  // the limit. Sending it again would not help.
  if (own <= limit - limit / 8) {
    return {fault::unavailable, "the values in memory fill limits.max_buffered_bytes"};
  }
  return {fault::too_large, fmt::format("the values need more than their budget of {} bytes; set "
                                        "limits.max_buffered_bytes above that",
                                        limit)};
}

void value_meter::reserve(std::size_t latest) {
  const auto& policy = subject_.policy();
  const auto limit = max_value_memory(policy.limits);
  // A vector that has just grown is about to free its old buffer, which is half the new size.
  const auto needed = used_ - static_cast<std::ptrdiff_t>(latest / 2);
  if (needed <= allowed_) return;
  const auto own = static_cast<std::size_t>(needed);
  if (own > limit) throw over_budget{refusal(own, limit)};
  if (allowed_ == step)
    reserved_ = fair_budget::reservation{policy.memory->values, subject_.user()};
  // The first `step` bytes were never reserved, so this brings the reservation to `needed`.
  const auto more = static_cast<std::size_t>(needed - allowed_ + step);
  // If no caller waits, refusing would set the message aside. It may exceed the budget, and its
  // input pauses instead.
  if (const auto* origin = subject_.origin(); origin == nullptr || !origin->caller_waits()) {
    reserved_.grow(more, memory_size(limit));
  } else if (!reserved_.try_grow(more, memory_size(limit))) {
    throw over_budget{refusal(own, limit)};
  }
  allowed_ = needed + step;
}

std::shared_ptr<const fair_budget::reservation> value_meter::keep() const {
  const auto& policy = subject_.policy();
  auto kept = std::make_shared<fair_budget::reservation>(policy.memory->values, subject_.user());
  kept->grow(static_cast<std::size_t>(used_), memory_size(max_value_memory(policy.limits)));
  return kept;
}

}  // namespace eddy
