#include "core/runtime/pipeline_plan.hpp"

#include <algorithm>

#include "core/plugin/input.hpp"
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

}  // namespace

std::optional<error> pipeline_plan::refusal() const {
  if (const auto* early = first_that_stores(input.processors)) return early->storage_full();
  if (buffer) return plugin::refusal(*buffer, nullptr);
  for (const auto* steps : {&processors, &output.processors}) {
    if (const auto* found = first_that_stores(*steps)) return found->storage_full();
  }
  return plugin::refusal(output, nullptr);
}

bool pipeline_plan::fully_connected() const { return !refusal() && all_usable(&output); }

}  // namespace eddy::plugin
