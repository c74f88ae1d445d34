#include <optional>
#include <set>
#include <unordered_map>

#include "app/admin/pipeline_view.hpp"
#include "app/admin/router.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/http_route.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/runtime/graph_check.hpp"

namespace eddy::app {
namespace {

using plugin::graph_node;

const char* kind_of(const graph_node& node) {
  if (node.as<plugin::input>() != nullptr) return "input";
  if (node.as<plugin::processor>() != nullptr) return "processor";
  return node.as<plugin::buffer_stage>() != nullptr ? "buffer" : "output";
}

/// Merges the uses of each component into one node, and leaves out what no input leads to.
class graph_writer {
 public:
  explicit graph_writer(const pipeline_view& pipeline) : pipeline_{pipeline} {}

  /// Takes the nodes in topological order.
  void add(const graph_node& node) {
    auto sources = node.previous;
    const auto* parent = node.enclosing;
    if (const auto owner = response_owners_.find(node.id); owner != response_owners_.end()) {
      parent = owner->second;
      if (sources.empty()) sources.push_back(parent);
    }
    std::erase_if(sources, [&](const graph_node* one) { return !routes_.contains(one); });
    const auto* input = node.as<plugin::input>();
    if (sources.empty() && (input == nullptr || !input->children().empty())) return;

    const auto* http = node.as<plugin::http_route>();
    auto& route = routes_[&node];
    if (!sources.empty()) route = routes_.at(sources.front());
    if (http != nullptr && http->listener_names) route = node.id->path;
    add_node(node, route, parent);
    for (const auto* source : sources) add_edge(source->id->path, node.id->path);

    const auto* output = node.as<plugin::output>();
    if (output == nullptr || output->response_processors() == nullptr) return;
    for (const auto& step : output->response_processors()->plans)
      response_owners_[&step.id] = &node;
  }

  value finish() && {
    return value::object{{"name", pipeline_.context->name},
                         {"revision", pipeline_.revision},
                         {"nodes", std::move(nodes_)},
                         {"edges", std::move(edges_)}};
  }

 private:
  void add_node(const graph_node& node, std::string_view route, const graph_node* parent) {
    const auto [known, added] = positions_.emplace(node.id->path, nodes_.size());
    if (!added) {
      auto& shared = nodes_.at(known->second);
      if (shared.find("route")->text() != route) shared.set("route", value{});
      return;
    }
    auto& shown = nodes_.emplace_back(
        value::object{{"id", node.id->path},
                      {"kind", kind_of(node)},
                      {"type", node.id->type},
                      {"label", node.id->label},
                      {"route", text_or_null(route)},
                      {"parent", parent != nullptr ? value{parent->id->path} : value{}}});
    if (const auto* http = node.as<plugin::http_route>()) shown.set("http", match_of(*http));
  }

  void add_edge(std::string_view from, std::string_view to) {
    if (from == to || !linked_.emplace(from, to).second) return;
    edges_.emplace_back(value::object{{"from", from}, {"to", to}});
  }

  value match_of(const plugin::route_match& route) const {
    value::array hosts;
    for (const auto& host : route.hosts) hosts.emplace_back(pipeline_.shown(host));
    return value::object{
        {"hosts", std::move(hosts)},
        {"path", pipeline_.shown(route.path.text())},
        {"methods", value::array(route.allowed_verbs.begin(), route.allowed_verbs.end())}};
  }

  const pipeline_view& pipeline_;
  /// For each use that an input leads to, the path of its route. Empty outside `routes`.
  std::unordered_map<const graph_node*, std::string_view> routes_;
  /// The output whose response each of these processors changes.
  std::unordered_map<const plugin::identity*, const graph_node*> response_owners_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::set<std::pair<std::string_view, std::string_view>> linked_;
  value::array nodes_;
  value::array edges_;
};

}  // namespace

value graph_of(const pipeline_view& pipeline) {
  graph_writer writer{pipeline};
  plugin::visit_graph(pipeline.plan, [&](const graph_node& node) { writer.add(node); });
  return std::move(writer).finish();
}

}  // namespace eddy::app
