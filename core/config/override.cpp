#include "core/config/override.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {
namespace {

std::optional<std::size_t> list_index(std::string_view step, const node& list) {
  if (step == "-") return list.children.size();
  const auto index = number_from<std::size_t>(step);
  return index && *index <= list.children.size() ? index : std::nullopt;
}

/// Returns the child of `parent` at `step`, creating it if needed. Returns null if it cannot exist.
node* descend(node& parent, std::string_view step, const position& origin) {
  if (parent.is_scalar()) return nullptr;
  if (parent.is_null()) parent.kind = list_index(step, parent) ? node_kind::list : node_kind::map;
  // The text of a collection from a variable or an earlier flag no longer describes it.
  parent.text.clear();

  if (parent.is_list()) {
    const auto index = list_index(step, parent);
    if (!index) return nullptr;
    if (*index < parent.children.size()) return &parent.children[*index];
    return &parent.children.emplace_back(node{.where = origin, .key_where = origin});
  }
  if (auto* entry = parent.find(step)) return entry;
  return &parent.children.emplace_back(
      node{.where = origin, .key = std::string{step}, .key_where = origin});
}

std::string why_unreachable(const node& parent, std::string_view step) {
  if (parent.is_scalar()) return fmt::format("is a single value, so it has no \"{}\"", step);
  return fmt::format("is a list, so expected an index from 0 to {}, not \"{}\"",
                     parent.children.size(), step);
}

node value_of(std::string_view text, const position& origin) {
  if (auto parsed = parse_flow_value(text, origin); parsed && !parsed->is_scalar()) {
    return std::move(*parsed);
  }
  return {.kind = node_kind::scalar,
          .plain = true,
          .text = std::string{text},
          .where = origin,
          .key_where = origin};
}

}  // namespace

void apply_override(node& root, std::string_view assignment, diagnostics& problems) {
  const auto equals = assignment.find('=');
  const auto path = assignment.substr(0, equals);
  // The value is left out of the flag's name, since the shell may have put a secret there.
  const position origin{.origin = origin_name{fmt::format("-s {}", path)}};
  const auto steps = split_list(path, '.');
  const auto dots = static_cast<std::size_t>(std::ranges::count(path, '.'));
  if (equals == std::string_view::npos || steps.size() != dots + 1 || dots >= max_depth) {
    return problems.error(origin, {}, "expected path=value, as in http.address=0.0.0.0:4195");
  }

  node* target = &root;
  std::string reached;
  for (const auto step : steps) {
    auto* next = descend(*target, step, origin);
    if (next == nullptr) return problems.error(origin, reached, why_unreachable(*target, step));
    target = next;
    reached = join_path(reached, step);
  }
  auto value = value_of(assignment.substr(equals + 1), origin);
  value.key = std::move(target->key);
  *target = std::move(value);
}

}  // namespace eddy::config
