#pragma once

#include <string>
#include <vector>

#include "core/message/delivery.hpp"
#include "core/plugin/lint.hpp"

/// Finds a component's producers: the earlier nodes whose outputs and artifacts it can read.
namespace eddy::responses {

/// Returns the upstream nodes that finish before `reader` runs, with no journal in between. They
/// are sorted by rank.
std::vector<const plugin::graph_node*> producers_for(const plugin::graph_node& reader);

/// Returns the producer with this label, or an error that says why there is none.
result<const plugin::graph_node*> find_producer(const plugin::graph_node& reader,
                                                const std::string& label);

/// Whether `inner` is `outer`, or is nested in it.
bool is_within(const plugin::graph_node& inner, const plugin::graph_node& outer);

/// Whether the node's output can be kept, by adding its label to `kept_outputs`.
bool has_keepable_output(const plugin::graph_node& node);
/// Returns the error message for a config that names a node whose output cannot be kept.
std::string not_keepable(const plugin::graph_node& node);

/// Whether a batching policy or a mirror lies between the nodes. Kept outputs do not cross those.
bool is_detached_between(const plugin::graph_node& from, const plugin::graph_node& to);

/// Whether no processor lies between the nodes.
bool reaches_unchanged(const plugin::graph_node& from, const plugin::graph_node& to);

/// Returns the output kept under this label, with the metadata of the job's first message.
batch output_of(const std::string& label, const delivery& job);

}  // namespace eddy::responses
