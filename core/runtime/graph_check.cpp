#include "core/runtime/graph_check.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <stdexcept>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/processor_list.hpp"

namespace eddy::plugin {
namespace {

/// Resources that refer to each other several times can expand to exponentially many nodes.
constexpr std::size_t max_nodes = 100'000;

/// Turns plans into graph nodes. Each function adds nodes after `from`. All but `output` return the
/// nodes from which messages continue.
class graph_builder {
 public:
  using ends = std::vector<graph_node*>;

  std::deque<graph_node> nodes;
  bool expands_yaml = true;

  void pipeline(const pipeline_plan& plan) {
    const auto from = buffer_stage(plan.buffer ? &*plan.buffer : nullptr, input(plan.input));
    output(plan.output, steps(plan.processors, from));
    output(plan.dead_letters, {});
  }

  ends input(const input_plan& plan) {
    ends from;
    auto children = plan.prototype->children();
    children.erase(std::ranges::unique(children).begin(), children.end());
    for (const auto* child : children) append(from, input(*child));
    from = buffer_stage(plan.prototype->batcher(), {add(plan, from)});
    from = steps(plan.processors, from);
    if (const auto* own = plan.prototype->own_output()) output(*own, std::exchange(from, {}));
    return from;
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
    // A response is another message than those that came this way.
    if (const auto* own = plan.prototype->response_processors()) steps(own->plans, {});
  }

 private:
  static void append(ends& to, const ends& more) { to.insert(to.end(), more.begin(), more.end()); }

  const config::node* tree_of(const provenance* source) {
    if (source == nullptr || !expands_yaml) return nullptr;
    const auto [tree, added] = trees_.try_emplace(source);
    if (added) tree->second = source->written.expand();
    return &tree->second;
  }

  template <class Plan>
  graph_node* add(const Plan& plan, const ends& from, const graph_node* enclosing = nullptr) {
    if (nodes.size() == max_nodes) throw std::length_error{"too many components"};
    auto& node =
        nodes.emplace_back(graph_node{&plan.id, plan.prototype.get(), plan.source.get(),
                                      tree_of(plan.source.get()), enclosing, nodes.size()});
    for (auto* earlier : from) {
      node.previous.push_back(earlier);
      earlier->next.push_back(&node);
    }
    return &node;
  }

  std::map<const provenance*, config::node> trees_;
};

}  // namespace

void check_graph(const pipeline_plan& plan, lint_context& found,
                 const std::function<void()>& then) {
  graph_builder builder;
  try {
    builder.pipeline(plan);
  } catch (const std::length_error&) {
    return found.error(builder.nodes.back(), "the pipeline has over " + std::to_string(max_nodes) +
                                                 " components, counting each use of a resource");
  }
  for (const auto& node : builder.nodes) found.nodes.push_back(&node);
  for (const auto& node : builder.nodes) node.prototype->resolve(node, found.nodes);
  for (const auto& node : builder.nodes) node.prototype->lint(node, found);
  if (then) then();
  found.nodes.clear();
}

void visit_graph(const pipeline_plan& plan, const std::function<void(const graph_node&)>& visit) {
  graph_builder builder;
  builder.expands_yaml = false;
  builder.pipeline(plan);
  std::ranges::for_each(builder.nodes, visit);
}

}  // namespace eddy::plugin
