#include "plugins/lib/responses/producers.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/message/exchange_state.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/batching/batch_stage.hpp"

namespace eddy::responses {

using plugin::graph_node;

std::vector<const graph_node*> producers_for(const graph_node& reader) {
  auto nodes = reader.upstream();
  std::set<const graph_node*> lost;
  for (const auto* node : nodes) {
    if (!node->prototype->backlog()) continue;
    const auto before = node->upstream();
    lost.insert(before.begin(), before.end());
    lost.insert(node);
  }
  std::erase_if(nodes, [&](auto* node) { return lost.contains(node) || is_within(reader, *node); });
  return nodes;
}

result<const graph_node*> find_producer(const graph_node& reader, const std::string& label) {
  const auto has_label = [&](const graph_node* node) { return node->id->label == label; };
  const auto usable = producers_for(reader);
  if (const auto found = std::ranges::find_if(usable, has_label); found != usable.end()) {
    return *found;
  }
  const auto refuse = [&](std::string_view why) {
    return fail(fault::invalid, fmt::format("\"{}\" {}", label, why));
  };
  const auto upstream = reader.upstream();
  if (const auto found = std::ranges::find_if(upstream, has_label); found != upstream.end()) {
    return refuse(is_within(reader, **found)
                      ? "contains this component, and so has not finished yet"
                      : "is on the other side of a journal, which keeps only the message");
  }
  std::vector<std::string_view> labels;
  for (const auto* node : usable) {
    if (!node->id->label.empty()) labels.emplace_back(node->id->label);
  }
  return refuse("is not the label of a component upstream; " +
                (labels.empty() ? "none there has one" : config::suggest(label, labels)));
}

bool is_within(const graph_node& inner, const graph_node& outer) {
  return &inner == &outer || (inner.enclosing != nullptr && is_within(*inner.enclosing, outer));
}

bool has_keepable_output(const graph_node& node) {
  return !node.id->label.empty() &&
         (node.as<plugin::processor>() != nullptr || node.as<plugin::input>() != nullptr);
}

std::string not_keepable(const graph_node& node) {
  return fmt::format(
      "only the output of an input or a processor can be kept; put a labelled `noop: {{}}` after "
      "\"{}\" and name that",
      node.id->label);
}

bool is_detached_between(const graph_node& from, const graph_node& to) {
  return std::ranges::any_of(from.downstream(), [before = to.upstream()](const graph_node* node) {
    const auto* output = node->as<plugin::output>();
    const bool detaches = node->as<batching::batch_stage>() != nullptr ||
                          (output != nullptr && output->traits().ignores_outcome);
    return detaches && std::ranges::find(before, node) != before.end();
  });
}

bool reaches_unchanged(const graph_node& from, const graph_node& to) {
  return std::ranges::none_of(to.upstream(), [&](const graph_node* node) {
    return node->rank > from.rank && node->as<plugin::processor>() != nullptr;
  });
}

batch output_of(const std::string& label, const delivery& job) {
  const auto& keys = job.messages.front().meta;
  batch kept;
  // A delivery may have been given an exchange of its own, while its messages keep their old one.
  for (const auto* origin : {job.origin.get(), keys.origin()}) {
    if (!kept.empty() || origin == nullptr || !origin->has_state()) continue;
    auto outputs = origin->state().outputs.by_label();
    for (auto& body : outputs[label]) kept.emplace_back(std::move(body), keys);
  }
  return kept;
}

}  // namespace eddy::responses
