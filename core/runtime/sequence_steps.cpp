#include "core/runtime/sequence_steps.hpp"

#include <algorithm>

namespace eddy::plugin {
namespace {

/// Whether a dead letter of `child` is a message just as `parent` had it.
bool passes_letters_up(const identity& parent, const output_plan& child) {
  // A resource's dead letter may come from another of its uses.
  return !changes_messages(child) && child.id.path.starts_with(parent.path);
}

void add_steps(const output_plan& parent, const branch_path& path,
               const std::vector<branch_path>& skipped, std::vector<sequence_step>& steps) {
  const auto traits = parent.prototype->traits();
  const auto children = parent.prototype->children();
  const bool branches = children.size() > 1;
  if (traits.stores || traits.ignores_outcome || (branches && !traits.copies_to_all)) return;
  for (std::size_t i = 0; i < children.size(); ++i) {
    const auto& child = *children[i];
    if (!passes_letters_up(parent.id, child)) continue;
    const auto path_to = [&](std::size_t index) {
      auto longer = path;
      if (branches) longer.push_back(index);
      return longer;
    };
    auto others = skipped;
    for (std::size_t other = 0; other < (traits.in_sequence ? i : children.size()); ++other) {
      if (other != i) others.push_back(path_to(other));
    }
    steps.push_back({&child.id, others});
    add_steps(child, path_to(i), others, steps);
  }
}

}  // namespace

bool resumes_sequence(const identity& parent, const output_plan& branch) {
  if (!passes_letters_up(parent, branch)) return false;
  const auto traits = branch.prototype->traits();
  if (traits.stores || traits.ignores_outcome) return true;
  const auto children = branch.prototype->children();
  // A fallback writes its children's dead letters itself.
  if (children.size() > 1 && !traits.copies_to_all && !traits.resends) return false;
  return std::ranges::all_of(
      children, [&](const auto* child) { return resumes_sequence(branch.id, *child); });
}

std::vector<sequence_step> steps_of(const output_plan& top) {
  std::vector<sequence_step> steps;
  const auto traits = top.prototype->traits();
  if (traits.in_sequence && traits.copies_to_all) add_steps(top, {}, {}, steps);
  return steps;
}

}  // namespace eddy::plugin
