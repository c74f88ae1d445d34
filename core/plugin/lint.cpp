#include "core/plugin/lint.hpp"

#include <map>

namespace eddy::plugin {
namespace {

using edges = std::vector<const graph_node*> graph_node::*;

std::vector<const graph_node*> reachable(const graph_node& start, edges way) {
  std::map<std::size_t, const graph_node*> seen;
  for (auto open = start.*way; !open.empty();) {
    const auto* node = open.back();
    open.pop_back();
    if (seen.emplace(node->rank, node).second) {
      open.insert(open.end(), (node->*way).begin(), (node->*way).end());
    }
  }
  std::vector<const graph_node*> all;
  all.reserve(seen.size());
  for (const auto& [rank, node] : seen) all.push_back(node);
  return all;
}

config::position position_of(const graph_node& node) {
  return node.source != nullptr ? node.source->written.key_where : config::position{};
}

}  // namespace

std::vector<const graph_node*> graph_node::upstream() const {
  return reachable(*this, &graph_node::previous);
}

std::vector<const graph_node*> graph_node::downstream() const {
  return reachable(*this, &graph_node::next);
}

void lint_context::error(const graph_node& at, std::string message) {
  problems_->error(position_of(at), config::join_path(at.id->path, at.id->type),
                   std::move(message));
}

void lint_context::warning(const graph_node& at, std::string message) {
  problems_->warning(position_of(at), config::join_path(at.id->path, at.id->type),
                     std::move(message));
}

}  // namespace eddy::plugin
