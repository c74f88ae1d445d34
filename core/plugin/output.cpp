#include "core/plugin/output.hpp"

#include <algorithm>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::plugin {

std::vector<const output_plan*> addresses_of(const std::vector<output_plan>& plans) {
  std::vector<const output_plan*> all;
  all.reserve(plans.size());
  for (const auto& plan : plans) all.push_back(&plan);
  return all;
}

std::optional<error> refusal(const output_plan& plan, const batch* messages) {
  if (!plan.processors.empty() || plan.prototype->batcher() != nullptr) messages = nullptr;
  if (messages != nullptr) {
    const auto* errored = unhandled_error(*messages);
    if (errored != nullptr && is_destination(*plan.prototype)) return as_permanent(*errored);
  }
  return plan.prototype->refusal(messages);
}

std::optional<error> refusal_by_all(const std::vector<const output_plan*>& plans,
                                    const batch* messages) {
  std::optional<error> first;
  for (const auto* plan : plans) {
    auto cause = refusal(*plan, messages);
    if (!cause) return std::nullopt;
    // The whole is refused for good only if every plan refuses it for good.
    if (!first || (first->permanent() && !cause->permanent())) first = std::move(cause);
  }
  return first;
}

std::string output::destination_of(const batch& messages, std::size_t index) const {
  std::string all;
  if (is_destination(*this)) return all;
  for (const auto* child : children()) {
    // A child's processors may change the answer.
    if (child->processors.empty()) all += child->prototype->destination_of(messages, index) + ' ';
  }
  return all;
}

bool names_destinations(const output& one) {
  if (is_destination(one)) return true;
  const auto traits = one.traits();
  const auto children = one.children();
  return !traits.routes && !traits.copies_to_all && !children.empty() &&
         std::ranges::all_of(children, [](const auto* child) {
           return child->processors.empty() && names_destinations(*child->prototype);
         });
}

/// Whether processors, its own or its batching policy's, run before the output gets a message.
static bool changes_messages(const output_plan& plan) {
  const auto* batcher = plan.prototype->batcher();
  return !plan.processors.empty() ||
         (batcher != nullptr && !buffer_stage_of(*batcher).after.empty());
}

bool always_rejects_errored(const output& one) {
  if (is_destination(one)) return true;
  const auto traits = one.traits();
  return (traits.copies_to_all || traits.resends) &&
         std::ranges::all_of(one.children(), [](const auto* child) {
           return !changes_messages(*child) && always_rejects_errored(*child->prototype);
         });
}

bool has_processors(const output_plan& plan) {
  return !plan.processors.empty() ||
         (!plan.prototype->traits().stores &&
          std::ranges::any_of(plan.prototype->children(),
                              [](const auto* child) { return has_processors(*child); }));
}

std::size_t narrowest_window(const std::vector<const output_plan*>& plans) {
  auto narrowest = output_traits{}.ordered_window;
  for (const auto* plan : plans) {
    const auto& one = *plan->prototype;
    const auto traits = one.traits();
    // These accept a delivery without waiting for the outcome of the one before.
    if (traits.ignores_outcome || traits.stores || one.batcher() != nullptr) continue;
    narrowest = std::min({narrowest, traits.ordered_window, narrowest_window(one.children())});
  }
  return narrowest;
}

bool any_within(const output_plan& plan, bool (*holds)(const output&)) {
  return holds(*plan.prototype) ||
         std::ranges::any_of(plan.prototype->children(),
                             [holds](const auto* child) { return any_within(*child, holds); });
}

bool is_destination(const output& one) {
  return one.traits().stores ||
         (one.children().empty() && dynamic_cast<const buffer_stage*>(&one) == nullptr);
}

bool responds(const output_plan& plan) {
  if (plan.prototype->traits().stores) return any_responds(plan.processors);
  return plan.prototype->traits().responds || any_responds(plan.processors) ||
         std::ranges::any_of(plan.prototype->children(),
                             [](const auto* child) { return responds(*child); });
}

}  // namespace eddy::plugin
