#include "plugins/lib/evaluation/workflow_plan.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/ranges.h>

#include "bloblang/targets.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/resources.hpp"

namespace eddy::evaluation {
namespace {

using branches_by_name = std::map<std::string, const branch*>;
using arranged = tl::expected<workflow_plan::tiers, std::string>;

tl::unexpected<std::string> about_branch(std::string_view name, std::string_view problem) {
  return tl::unexpected{fmt::format("\"{}\" {}", name, problem)};
}

constexpr std::string_view unknown_branch =
    "is neither in branches nor the label of a branch under processor_resources";

arranged in_given_order(branches_by_name left, const std::vector<std::vector<branch_name>>& order) {
  workflow_plan::tiers all;
  branches_by_name placed;
  for (const auto& names : order) {
    auto& tier = all.emplace_back();
    for (const auto& [name, resource] : names) {
      const auto own = left.extract(name);
      const auto* found = own ? own.mapped() : resource.get();
      if (!placed.emplace(name, found).second) return about_branch(name, "is twice in order");
      if (found == nullptr) return about_branch(name, unknown_branch);
      tier.emplace_back(name, *found);
    }
  }
  if (!left.empty()) return about_branch(left.begin()->first, "is missing from order");
  return all;
}

bloblang::targets targets_in(const branch_mapping& mapping) {
  return mapping.empty() ? bloblang::targets{} : bloblang::targets_of(mapping.text);
}

arranged in_derived_order(branches_by_name left) {
  std::map<std::string, bloblang::targets> requests;
  std::map<std::string, bloblang::targets> results;
  for (const auto& [name, one] : left) {
    requests[name] = targets_in(one->request_map);
    results[name] = targets_in(one->result_map);
  }
  workflow_plan::tiers all;
  while (!left.empty()) {
    auto& tier = all.emplace_back();
    for (const auto& one : left) {
      const auto is_needed = [&](const auto& other) {
        return other.first != one.first &&
               requests.at(one.first).depends_on(results.at(other.first));
      };
      if (std::ranges::none_of(left, is_needed)) tier.emplace_back(one.first, *one.second);
    }
    if (tier.empty()) {
      std::vector<std::string_view> names;
      for (const auto& one : left) names.emplace_back(one.first);
      return tl::unexpected{
          fmt::format("these branches wait for each other's results, so set order: {}",
                      fmt::join(names, ", "))};
    }
    for (const auto& one : tier) left.erase(one.first);
  }
  return all;
}

}  // namespace

void workflow_plan::describe(config::spec<workflow_plan>& spec) {
  using self = workflow_plan;
  spec.field("branches", &self::branches,
             "The branches, by name. Each has the fields of `branch`.");
  spec.field("branch_resources", &self::branch_resources,
             "The labels of further branches, under `processor_resources`.");
  spec.field("order", &self::order,
             "Tiers of branches, as in `[[a, b], [c]]`. If unset, a branch runs after those whose "
             "`result_map` assigns what its `request_map` reads.");
  spec.check("", [](const self& plan) -> std::optional<std::string> {
    auto made = plan.arrange();
    if (!made) return std::move(made.error());
    plan.tiers_ = std::move(*made);
    return std::nullopt;
  });
}

arranged workflow_plan::arrange() const {
  branches_by_name all;
  for (const auto& [name, one] : branches) all.emplace(name, &one);
  for (const auto& [name, resource] : branch_resources) {
    if (!all.emplace(name, resource.get()).second) return about_branch(name, "names two branches");
    if (!resource) return about_branch(name, unknown_branch);
  }
  return order.empty() ? in_derived_order(std::move(all)) : in_given_order(std::move(all), order);
}

}  // namespace eddy::evaluation

bool eddy::config::codec<eddy::evaluation::branch_name>::read(const node& source,
                                                              evaluation::branch_name& out,
                                                              context& ctx) {
  if (!config::read(source, out.text, ctx)) return false;
  const auto* root = ctx.components->root;
  const auto* list = root != nullptr ? root->find(plugin::processor::resources_key) : nullptr;
  const auto is_meant = [&](const node& one) {
    const auto* label = one.find("label");
    return label != nullptr && label->text == out.text && one.find("branch") != nullptr;
  };
  if (list == nullptr || std::ranges::none_of(list->children, is_meant)) return true;
  const auto* plan = plugin::find_resource<plugin::processor>(source, ctx);
  if (plan == nullptr) return false;
  out.resource = std::dynamic_pointer_cast<const evaluation::branch>(plan->prototype);
  // The workflow runs the resource's mappings as its own.
  const auto& theirs = *plan->source;
  record_keys({.read = theirs.keys_read,
               .set = theirs.keys_set,
               .owned = theirs.keys_owned,
               .read_first = theirs.keys_read_first,
               .reads_batch = theirs.reads_batch},
              ctx);
  return true;
}
