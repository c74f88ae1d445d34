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
  if (const auto* early = first_that_stores(input.processors)) return early->storage_full();
  if (buffer) return plugin::refusal(*buffer, nullptr);
  for (const auto* steps : {&processors, &output.processors}) {
    if (const auto* found = first_that_stores(*steps)) return found->storage_full();
  }
  return plugin::refusal(output, nullptr);
}

std::optional<error> pipeline_plan::input_failure() const {
  input_survey found;
  found.add(input);
  return found.never_worked || found.any_works ? found.never_worked : found.outage;
}

std::optional<error> pipeline_plan::unready() const {
  auto cause = refusal();
  return cause ? cause : input_failure();
}

bool pipeline_plan::fully_connected() const { return !unready() && all_usable(&output); }

}  // namespace eddy::plugin
