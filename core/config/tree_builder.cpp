#include "core/config/tree_builder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace eddy::config {
namespace {

void inherit_unset(node& map, const node& from) {
  map.unset.insert(map.unset.end(), from.unset.begin(), from.unset.end());
}

}  // namespace

void tree_builder::open(node_kind kind, const position& where, bool flow, anchor name) {
  node value{.kind = kind, .where = where};
  count_against_limits(value, open_.size(), where);
  anchors_.erase(name);
  open_.push_back({.value = std::move(value), .flow = flow, .name = name});
}

void tree_builder::close() {
  auto closed = std::move(open_.back());
  open_.pop_back();
  define_anchor(closed.name, closed.value);
  attach(std::move(closed.value));
}

void tree_builder::add(leaf scalar, anchor name) {
  count_against_limits(scalar.value, open_.size(), scalar.value.where);
  anchors_.erase(name);
  define_anchor(name, scalar.value);
  if (!scalar.spliced) return attach(std::move(scalar.value));
  for (auto& item : scalar.value.children) attach(std::move(item));
}

void tree_builder::add_alias(anchor name, const position& where) {
  const auto found = anchors_.find(name);
  if (found == anchors_.end()) {
    const bool cycle = std::ranges::find(open_, name, &frame::name) != open_.end();
    throw malformed_yaml{where, cycle ? "this alias is inside its own anchor"
                                      : "invalid YAML: the referenced anchor is not defined"};
  }
  count_against_limits(found->second, open_.size(), where);
  attach(found->second);
}

scalar_role tree_builder::next_role() const {
  if (open_.empty()) return scalar_role::value;
  const auto& parent = open_.back();
  if (parent.value.is_map()) return parent.key ? scalar_role::value : scalar_role::key;
  return parent.flow ? scalar_role::flow_item : scalar_role::value;
}

void tree_builder::attach(node value) {
  value.key_where = value.where;
  if (open_.empty()) {
    root_ = std::move(value);
    return;
  }
  auto& parent = open_.back();
  if (parent.value.is_list()) {
    parent.value.children.push_back(std::move(value));
    return;
  }
  if (!parent.key) {
    if (!value.is_scalar())
      throw malformed_yaml{value.where, "a key must be a string; put it in quotes"};
    parent.key = std::move(value);
    return;
  }

  const auto key = *std::exchange(parent.key, std::nullopt);
  if (value.is_null()) value.where = key.where;
  if (key.plain && key.text == "<<" && !key.from_environment)
    return merge(parent, std::move(value));
  inherit_unset(parent.value, key);
  value.key = key.text;
  value.key_where = key.where;
  add_entry(parent, std::move(value), false);
}

void tree_builder::add_entry(frame& map, node entry, bool merged) {
  auto& entries = map.value.children;
  const auto [found, fresh] = map.slots.try_emplace(entry.key, frame::slot{entries.size(), merged});
  auto& slot = found->second;
  if (fresh) {
    entries.push_back(std::move(entry));
  } else if (!merged && slot.merged) {
    slot.merged = false;
    entries[slot.index] = std::move(entry);
  } else if (!merged) {
    problems_->error(entry.key_where, path_to(entry.key),
                     fmt::format("is already set on line {}; remove one of the two",
                                 entries[slot.index].key_where.line));
  }
}

void tree_builder::merge(frame& map, node source) {
  inherit_unset(map.value, source);
  if (source.is_map()) {
    for (auto& entry : source.children) add_entry(map, std::move(entry), true);
  } else if (source.is_list()) {
    for (auto& item : source.children) merge(map, std::move(item));
  } else if (source.unset.empty()) {
    problems_->error(source.where, path_to("<<"),
                     fmt::format("expected a map or a list of maps, not {}", shown(source)));
  }
}

void tree_builder::define_anchor(anchor name, const node& value) {
  if (name.empty()) return;
  count_against_limits(value, open_.size(), value.where);
  anchors_.emplace(name, value);
}

void tree_builder::count_against_limits(const node& value, std::size_t depth,
                                        const position& where) {
  if (depth > max_depth) {
    throw malformed_yaml{where,
                         fmt::format("the config nests more than {} levels deep", max_depth)};
  }
  text_bytes_ += value.key.size() + value.text.size() + value.runs.size() * sizeof(text_run) +
                 value.unset.size() * sizeof(unset_variable);
  if (++nodes_ > max_nodes && anchors_.empty()) {
    throw malformed_yaml{where, fmt::format("the config has more than {} values", max_nodes)};
  }
  if (nodes_ > max_nodes || text_bytes_ > max_text_bytes) {
    throw malformed_yaml{
        where, fmt::format("with its aliases expanded, the config is past {} values or {}MiB",
                           max_nodes, max_text_bytes >> 20U)};
  }
  for (const auto& child : value.children) count_against_limits(child, depth + 1, where);
}

std::string tree_builder::path_to(std::string_view key) const {
  std::string path;
  for (const auto& outer : open_) {
    if (outer.value.is_list()) path = join_path(path, std::to_string(outer.value.children.size()));
    if (outer.key) path = join_path(path, outer.key->text);
  }
  return join_path(path, key);
}

}  // namespace eddy::config
