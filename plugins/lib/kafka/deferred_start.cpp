#include "plugins/lib/kafka/deferred_start.hpp"

#include <algorithm>
#include <map>

#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"

namespace eddy::kafka {
namespace {

struct started_producers {
  std::map<named_values, started_producer> by_properties;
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

/// Returns an empty result for the first producer with these settings.
started_producer earlier_producer(plugin::lint_context& found, const connection_fields& connection,
                                  const producer_fields& producer,
                                  std::shared_ptr<const producer_status> status) {
  try {
    const started_producer own{std::make_shared<const named_values>(connection.properties()),
                               std::move(status)};
    auto& known = found.extension<started_producers>().by_properties;
    const auto [earlier, first] =
        known.emplace(producer.settings(*own.connection, {}).properties, own);
    return first ? started_producer{} : earlier->second;
  } catch (const std::runtime_error&) {
    // The TLS files are unusable, which the start reports.
    return {};
  }
}

}  // namespace

void deferred_start::add_place(const plugin::graph_node& here, plugin::lint_context& found,
                               const connection_fields& connection, const producer_fields& producer,
                               std::shared_ptr<const producer_status> status) {
  if (needed_at_start_) return;
  // Consumers may wait for the topic that the producer creates.
  if (producer.custom_topic_creation.enabled || !follows_journal_of_route(here)) {
    first_ = {};
  } else if (!first_.connection) {
    first_ = earlier_producer(found, connection, producer, std::move(status));
  }
  needed_at_start_ = !first_.connection;
}

void deferred_start::mark_started() {
  // In an outage the first record must fail at once. While it waits, the journal counts each
  // `kill -9` against it.
  connect_by_ = first_.status->connected ? from_now(std::chrono::seconds{1}) : instant{};
}

}  // namespace eddy::kafka
