#include "core/plugin/output.hpp"

#include <algorithm>

#include "core/plugin/processor.hpp"

namespace eddy::plugin {

std::vector<const output_plan*> addresses_of(const std::vector<output_plan>& plans) {
  std::vector<const output_plan*> all;
  all.reserve(plans.size());
  for (const auto& plan : plans) all.push_back(&plan);
  return all;
}

std::optional<error> refusal(const output_plan& plan, const batch* messages) {
  if (!plan.processors.empty()) messages = nullptr;
  if (messages != nullptr) {
    const auto* flagged = blocking_flag(*messages);
    if (flagged != nullptr && plan.prototype->children().empty()) return refusal_of(*flagged);
  }
  return plan.prototype->refusal(messages);
}

std::optional<error> refusal_by_all(const std::vector<const output_plan*>& plans,
                                    const batch* messages) {
  std::optional<error> first;
  for (const auto* plan : plans) {
    auto cause = refusal(*plan, messages);
    if (!cause) return std::nullopt;
    if (!first) first = std::move(cause);
  }
  return first;
}

bool responds(const output_plan& plan) {
  return plan.prototype->traits().responds || any_responds(plan.processors) ||
         std::ranges::any_of(plan.prototype->children(),
                             [](const auto* child) { return responds(*child); });
}

}  // namespace eddy::plugin
