#include "core/runtime/pipeline_plan.hpp"

#include <algorithm>

#include "core/plugin/input.hpp"
#include "core/plugin/input_health.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"

namespace eddy::plugin {
namespace {

const processor* first_that_stores(const std::vector<processor_plan>& plans) {
  for (const auto& plan : plans) {
    if (plan.prototype->backlog()) return plan.prototype.get();
    for (const auto& inner : plan.prototype->nested()) {
      if (const auto* found = first_that_stores(inner.steps->plans)) return found;
    }
  }
  return nullptr;
}

bool all_usable(const output_plan* plan) {
  const auto& one = *plan->prototype;
  if (one.traits().stores || one.traits().ignores_outcome) return true;
  return !one.refusal(nullptr) && std::ranges::all_of(one.children(), all_usable);
}

/// Whether every message would wait for an output that is stalled.
bool all_would_stall(const output_plan* plan) {
  const auto& one = *plan->prototype;
  const auto traits = one.traits();
  const auto children = one.children();
  if (traits.stores || traits.ignores_outcome || traits.drops_failures) return false;
  if (children.empty()) return one.unresponsive();
  const bool chooses = traits.routes || traits.resends || traits.picks_one;
  return chooses ? std::ranges::all_of(children, all_would_stall)
                 : std::ranges::any_of(children, all_would_stall);
}

/// Returns the processor that stores each message before a buffer or the output gets it, or null.
const processor* storing_processor(const pipeline_plan& plan) {
  if (const auto* early = first_that_stores(plan.input.processors)) return early;
  if (plan.buffer) return nullptr;
  const auto* found = first_that_stores(plan.processors);
  return found != nullptr ? found : first_that_stores(plan.output.processors);
}

struct input_survey {
  bool any_works = false;
  std::optional<error> outage;
  std::optional<error> never_worked;

  void add(const input_plan& plan) {
    const auto children = plan.prototype->children();
    for (const auto* child : children) add(*child);
    if (!children.empty()) return;
    const auto* health = plan.prototype->health();
    const auto now = health != nullptr ? health->current() : input_health::state{};
    any_works |= !now.failure;
    if (!now.failure) return;
    (now.has_worked ? outage : never_worked) =
        error{fault::unavailable, plan.id.name() + " cannot read: " + *now.failure};
  }
};

}  // namespace

std::optional<error> pipeline_plan::refusal() const {
  if (const auto* stores = storing_processor(*this)) return stores->storage_full();
  return plugin::refusal(buffer ? *buffer : output, nullptr);
}

std::optional<error> pipeline_plan::input_failure() const {
  input_survey found;
  found.add(input);
  return found.never_worked || found.any_works ? found.never_worked : found.outage;
}

std::optional<error> pipeline_plan::unready() const {
  if (auto cause = refusal()) return cause;
  if (!buffer && storing_processor(*this) == nullptr && all_would_stall(&output)) {
    return error{fault::unavailable, "no upstream responds"};
  }
  return input_failure();
}

bool pipeline_plan::fully_connected() const { return !unready() && all_usable(&output); }

}  // namespace eddy::plugin
