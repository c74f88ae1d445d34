#include <algorithm>
#include <deque>
#include <map>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::plugin {
namespace {

/// A few resources that refer to each other several times can stand for any number.
constexpr std::size_t max_nodes = 50'000;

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

/// Each function adds components after the nodes `from`, and returns those that end them.
class graph_builder {
 public:
  using ends = std::vector<graph_node*>;

  std::deque<graph_node> nodes;

  ends input(const input_plan& plan) {
    ends from;
    auto children = plan.prototype->children();
    children.erase(std::ranges::unique(children).begin(), children.end());
    for (const auto* child : children) append(from, input(*child));
    from = buffer_stage(plan.prototype->batcher(), {add(plan, from)});
    return steps(plan.processors, from);
  }

  ends steps(const std::vector<processor_plan>& plans, ends from,
             const graph_node* enclosing = nullptr) {
    for (const auto& plan : plans) {
      auto* node = add(plan, from, enclosing);
      from = {node};
      ends carried;
      for (const auto& [inner, falls_through] : plan.prototype->nested()) {
        carried.push_back(node);
        auto last = steps(inner->plans, std::exchange(carried, {}), node);
        append(falls_through ? carried : from, last);
      }
      append(from, carried);
    }
    return from;
  }

  ends buffer_stage(const output_plan* plan, ends from) {
    if (plan == nullptr) return from;
    const auto& one = buffer_stage_of(*plan);
    from = buffer_stage(one.batcher(), {add(*plan, steps(one.before, from))});
    return steps(one.after, from);
  }

  void output(const output_plan& plan, const ends& from) {
    auto* node = add(plan, buffer_stage(plan.prototype->batcher(), steps(plan.processors, from)));
    for (const auto* child : plan.prototype->children()) output(*child, {node});
  }

 private:
  static void append(ends& to, const ends& more) { to.insert(to.end(), more.begin(), more.end()); }

  template <class Plan>
  graph_node* add(const Plan& plan, const ends& from, const graph_node* enclosing = nullptr) {
    if (nodes.size() == max_nodes) throw std::length_error{"too many components"};
    auto& node = nodes.emplace_back(
        graph_node{&plan.id, plan.prototype.get(), plan.source.get(), enclosing, nodes.size()});
    for (auto* earlier : from) {
      node.previous.push_back(earlier);
      earlier->next.push_back(&node);
    }
    return &node;
  }
};

config::position place_of(const graph_node& node) {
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
  problems_->error(place_of(at), config::join_path(at.id->path, at.id->type), std::move(message));
}

void lint_context::warning(const graph_node& at, std::string message) {
  problems_->warning(place_of(at), config::join_path(at.id->path, at.id->type), std::move(message));
}

void lint(const pipeline_plan& plan, lint_context& found, const std::function<void()>& then) {
  graph_builder flow;
  try {
    auto from = flow.buffer_stage(plan.buffer ? &*plan.buffer : nullptr, flow.input(plan.input));
    flow.output(plan.output, flow.steps(plan.processors, from));
    flow.output(plan.dead_letters, {});
  } catch (const std::length_error&) {
    return found.error(flow.nodes.back(), "the pipeline has over " + std::to_string(max_nodes) +
                                              " components, counting each use of a resource");
  }
  for (const auto& node : flow.nodes) found.nodes.push_back(&node);
  for (const auto& node : flow.nodes) node.prototype->lint(node, found);
  if (then) then();
  found.nodes.clear();
}

}  // namespace eddy::plugin
