#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "app/admin/pipeline_view.hpp"
#include "app/admin/router.hpp"
#include "app/admin/traffic.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/input_health.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/graph_check.hpp"
#include "plugins/lib/http_client/client.hpp"

namespace eddy::app {
namespace {

/// The worst comes first.
enum class health_state : std::uint8_t { down, degraded, up };

health_state up_if(bool works) { return works ? health_state::up : health_state::down; }

struct health_check {
  std::string_view kind;
  std::string node;
  std::string name;
  health_state state = health_state::up;
  std::string detail;
  value::object figures;
};

/// A gauge's or a counter's value, by the component's path and the value of one more label.
using levels = std::map<std::pair<std::string, std::string>, std::int64_t>;

/// Asks one pipeline's components and gauges how its back ends are.
class health_survey {
 public:
  explicit health_survey(const pipeline_view& pipeline) : meters_{*pipeline.context->meters} {
    std::set<std::string_view> seen;
    plugin::visit_graph(pipeline.plan, [&](const plugin::graph_node& node) {
      if (seen.insert(node.id->path).second) check_component(node);
    });
    for (const auto& cache : pipeline.caches) {
      checks.push_back(
          {"cache", cache.id.path, cache.id.name(), up_if(!cache.prototype->is_down())});
    }
    check_upstreams();
    check_brokers();
    check_journal();
  }

  std::vector<health_check> checks;

 private:
  levels read(std::string_view family, std::string_view label = {}) const {
    levels all;
    for (const auto& one : read_series(meters_, family, label)) {
      all[{one.path, one.label}] += one.cells.front();
    }
    return all;
  }

  void check_component(const plugin::graph_node& node) {
    const auto& [type, label, path] = *node.id;
    if (const auto full = node.prototype->storage_full()) full_stores_[path] = full->summary;
    if (const auto* input = node.as<plugin::input>();
        input != nullptr && input->health() != nullptr) {
      const auto failure = input->health()->current().failure;
      checks.push_back({"input", path, type, up_if(!failure), failure.value_or("")});
    }
    // The servers of an HTTP client have checks of their own.
    if (node.as<http::client>() != nullptr) return;
    if (const auto* step = node.as<plugin::processor>();
        step != nullptr && step->service_is_down()) {
      checks.push_back({"processor", path, type, health_state::down, "its service is down"});
    }
    const auto* output = node.as<plugin::output>();
    if (output == nullptr || node.source == nullptr || node.previous.empty() ||
        !output->children().empty() || output->traits().echoes ||
        node.as<plugin::buffer_stage>() != nullptr) {
      return;
    }
    const auto cause = output->refusal(nullptr);
    checks.push_back({"output", path, type, up_if(!cause), cause ? cause->summary : ""});
  }

  void check_upstreams() {
    auto failures = read("eddy_upstream_failures_total", "upstream");
    for (const auto& [server, up] : read("eddy_upstream_up", "upstream")) {
      checks.push_back({.kind = "upstream",
                        .node = server.first,
                        .name = server.second,
                        .state = up_if(up > 0),
                        .figures = {{"failures", failures[server]}}});
    }
  }

  void check_brokers() {
    for (const auto& [broker, up] : read("eddy_kafka_broker_up", "broker")) {
      checks.push_back({"kafka", broker.first, broker.second, up_if(up > 0)});
    }
  }

  void check_journal() {
    constexpr std::int64_t slow_seconds = 60;
    auto set_aside = read("eddy_journal_set_aside_entries");
    auto bytes = read("eddy_journal_bytes");
    auto ages = read("eddy_journal_oldest_age_seconds");
    for (const auto& [queue, entries] : read("eddy_journal_entries")) {
      auto& check = checks.emplace_back(health_check{"journal", queue.first, queue.first});
      check.figures = {{"entries", entries},
                       {"set_aside", set_aside[queue]},
                       {"bytes", bytes[queue]},
                       {"oldest_age_seconds", ages[queue]}};
      if (const auto full = full_stores_.find(queue.first); full != full_stores_.end()) {
        check.state = health_state::down;
        check.detail = full->second;
      } else if (set_aside[queue] != 0) {
        check.state = health_state::degraded;
        check.detail = fmt::format("entries set aside: {}", set_aside[queue]);
      } else if (ages[queue] >= slow_seconds) {
        check.state = health_state::degraded;
        check.detail = fmt::format("an entry has waited for {} s", ages[queue]);
      }
    }
  }

  metrics::registry& meters_;
  /// Why each of these components can store no more.
  std::map<std::string, std::string> full_stores_;
};

}  // namespace

value health_of(const std::vector<pipeline_view>& pipelines) {
  constexpr std::array state_names{"down", "degraded", "up"};
  std::array<value::array, state_names.size()> by_state;
  for (const auto& pipeline : pipelines) {
    health_survey survey{pipeline};
    for (auto& check : survey.checks) {
      const auto state = static_cast<std::size_t>(check.state);
      by_state.at(state).emplace_back(
          value::object{{"pipeline", pipeline.context->name},
                        {"node", check.node},
                        {"kind", check.kind},
                        {"name", pipeline.shown(check.name)},
                        {"state", state_names.at(state)},
                        {"detail", text_or_null(pipeline.shown(check.detail))},
                        {"figures", std::move(check.figures)}});
    }
  }
  value::array all;
  for (auto& checks : by_state) std::ranges::move(checks, std::back_inserter(all));
  return all;
}

}  // namespace eddy::app
