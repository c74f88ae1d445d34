#include "core/config/node.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace eddy::config {

const node* node::find(std::string_view name) const {
  const auto entry = std::ranges::find(children, name, &node::key);
  return is_map() && entry != children.end() ? &*entry : nullptr;
}

node* node::find(std::string_view name) {
  return const_cast<node*>(std::as_const(*this).find(name));
}

position node::locate(std::size_t offset) const {
  // "Unexpected end" belongs after the last word, not on the blank lines that follow it.
  offset = std::min(offset, text.find_last_not_of(" \t\n") + 1);
  const auto after = std::ranges::upper_bound(runs, offset, {}, &text_run::offset);
  if (after == runs.begin()) return where;
  const auto& run = *std::prev(after);
  return {run.line, run.column + static_cast<std::uint32_t>(offset - run.offset), where.origin};
}

node text_entry(std::string key, std::string text, const position& where) {
  return {.kind = node_kind::scalar,
          .text = std::move(text),
          .where = where,
          .key = std::move(key),
          .key_where = where};
}

node map_entry(std::string key, std::vector<node> fields) {
  return {.kind = node_kind::map, .children = std::move(fields), .key = std::move(key)};
}

node map_of(node entry) {
  node map{.kind = node_kind::map, .where = entry.where, .key_where = entry.where};
  map.children.push_back(std::move(entry));
  return map;
}

std::string join_path(std::string_view path, std::string_view step) {
  std::string joined{path};
  if (!path.empty() && !step.empty()) joined += '.';
  return joined.append(step);
}

}  // namespace eddy::config
