#include "plugins/lib/kafka/deferred_start.hpp"

#include <algorithm>
#include <map>

#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"

namespace eddy::kafka {
namespace {

/// The producers that start with the pipeline: their connection's properties, by all of theirs.
struct started_producers {
  std::map<named_values, std::shared_ptr<const named_values>> connections;
};

bool follows_journal_of_route(const plugin::graph_node& here) {
  const auto is_route = [](const plugin::graph_node* node) {
    const auto* input = node->as<plugin::input>();
    return input != nullptr && input->own_output() != nullptr;
  };
  const auto stores = [](const plugin::graph_node* node) {
    const auto* output = node->as<plugin::output>();
    return output != nullptr && output->traits().stores;
  };
  const auto before = here.upstream();
  return std::ranges::any_of(before, is_route) && std::ranges::any_of(before, stores);
}

/// Returns null for the first producer with these settings.
std::shared_ptr<const named_values> connection_of_earlier(plugin::lint_context& found,
                                                          const connection_fields& connection,
                                                          const producer_fields& producer) {
  try {
    const auto own = std::make_shared<const named_values>(connection.properties());
    auto& known = found.extension<started_producers>().connections;
    const auto [earlier, first] = known.emplace(producer.settings(*own, {}).properties, own);
    return first ? nullptr : earlier->second;
  } catch (const std::runtime_error&) {
    // The TLS files are unusable, which the start reports.
    return nullptr;
  }
}

}  // namespace

void deferred_start::add_place(const plugin::graph_node& here, plugin::lint_context& found,
                               const connection_fields& connection,
                               const producer_fields& producer) {
  if (needed_at_start_) return;
  // Consumers may wait for the topic that the producer creates.
  if (producer.custom_topic_creation.enabled || !follows_journal_of_route(here)) {
    connection_ = nullptr;
  } else if (!connection_) {
    connection_ = connection_of_earlier(found, connection, producer);
  }
  needed_at_start_ = !connection_;
}

void deferred_start::mark_started() { connect_by_ = from_now(std::chrono::seconds{1}); }

}  // namespace eddy::kafka
