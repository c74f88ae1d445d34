#include "core/plugin/processor.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/plugin/processor_list.hpp"

namespace eddy::plugin {
namespace {

bool any_contains(const processor_list& steps, const processor* inner) {
  return std::ranges::any_of(steps.plans,
                             [&](const auto& plan) { return contains(*plan.prototype, inner); });
}

}  // namespace

bool processor::responds() const {
  return std::ranges::any_of(nested(), [](nesting in) { return any_responds(in.steps->plans); });
}

future<result<void>> processor::resume(delivery& job, const host& /*here*/) {
  for (const auto& in : nested()) {
    if (any_contains(*in.steps, job.resume_after)) return in.steps->process(job);
  }
  throw std::logic_error{"a message was resumed in a processor that it never left"};
}

bool contains(const processor& outer, const processor* inner) {
  return &outer == inner || std::ranges::any_of(outer.nested(), [&](nesting in) {
    return any_contains(*in.steps, inner);
  });
}

void set_error(message& failed, error cause, const host& here) {
  const auto severity = cause.kind == fault::invalid ? log::level::warn : log::level::error;
  here.log(severity, "processor failed", failed.meta.origin(), {{"error", cause.summary}});
  // Keep the first error. Later processors often fail only because an earlier one did.
  if (has_unhandled_error(failed)) return;
  cause.source = std::make_shared<const identity>(here.self);
  failed.error = std::make_shared<const error>(std::move(cause));
  failed.error_routed = false;
}

bool any_responds(std::span<const processor_plan> plans) {
  return std::ranges::any_of(plans, [](const auto& plan) { return plan.prototype->responds(); });
}

}  // namespace eddy::plugin
