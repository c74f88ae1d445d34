#pragma once

#include <string>
#include <vector>

#include "core/message/delivery.hpp"
#include "core/plugin/lint.hpp"

/// The earlier nodes whose outputs and artifacts a component can read.
namespace eddy::responses {

/// Those upstream that have finished by then, with no journal in between. By rank.
std::vector<const plugin::graph_node*> producers_for(const plugin::graph_node& reader);

/// The one with this label, or why there is none.
result<const plugin::graph_node*> find_producer(const plugin::graph_node& reader,
                                                const std::string& label);

/// Whether `inner` is `outer`, or is nested in it.
bool is_within(const plugin::graph_node& inner, const plugin::graph_node& outer);

/// Whether a host keeps its output, if its label is among the `kept_outputs`.
bool has_keepable_output(const plugin::graph_node& node);
/// What to tell someone who names a node that has none.
std::string not_keepable(const plugin::graph_node& node);

/// Whether a batching policy or a mirror stands between the two. What was kept stays behind there.
bool is_detached_between(const plugin::graph_node& from, const plugin::graph_node& to);

/// Whether no processor stands between the two.
bool reaches_unchanged(const plugin::graph_node& from, const plugin::graph_node& to);

/// What has been kept under this label, with the metadata of the job's first message.
batch output_of(const std::string& label, const delivery& job);

}  // namespace eddy::responses
