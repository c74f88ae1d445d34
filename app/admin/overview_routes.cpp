#include "app/admin/handlers.hpp"
#include "app/admin/pipeline_view.hpp"
#include "app/admin/traffic_history.hpp"
#include "app/admin/worker.hpp"

namespace eddy::app {
namespace {

/// Describes the process and its pipelines, and keeps their history.
class overview {
 public:
  explicit overview(const admin_host& host) : host_{host}, worker_{host.runner.loop()} {
    record_later();
  }

  future<value> server(const admin_call& /*call*/) {
    value::array names;
    for (const auto* one : host_.running()) names.emplace_back(one->config.name);
    return ready_future<value>(value::object{{"mode", host_.mode},
                                             {"version", EDDY_VERSION},
                                             {"started_at", started_},
                                             {"shards", host_.runner.shard_count()},
                                             {"pipelines", std::move(names)}});
  }

  future<value> graph(const admin_call& call) {
    return worker_.run([pipelines = pipeline_view::of(host_.chosen(call.query("pipeline")))] {
      value::array all;
      std::ranges::transform(pipelines, std::back_inserter(all), graph_of);
      return value{value::object{{"pipelines", std::move(all)}}};
    });
  }

  future<value> health(const admin_call& call) {
    return worker_.run([pipelines = pipeline_view::of(host_.chosen(call.query("pipeline")))] {
      return value{value::object{{"checks", health_of(pipelines)}}};
    });
  }

  future<value> stats(const admin_call& call) {
    return worker_.run([this, pipelines = metered(call.query("pipeline"))] {
      value::array all;
      for (const auto& one : pipelines) all.push_back(history_.stats_of(one));
      return value{value::object{{"time", log::time_now()}, {"pipelines", std::move(all)}}};
    });
  }

  future<value> history(const admin_call& call) {
    auto pipeline = call.query("pipeline");
    auto node = call.query("node");
    const auto chosen = host_.chosen(pipeline);
    if (!node.empty() && chosen.size() != 1) {
      throw admin_error{admin_error::bad_request, "node: also name its pipeline"};
    }
    if (!node.empty()) pipeline = chosen.front()->config.name;
    return worker_.run([this, pipeline = std::move(pipeline), node = std::move(node)] {
      return value{value::object{{"step_seconds", traffic_history::step.count()},
                                 {"points", history_.points_of(pipeline, node)}}};
    });
  }

 private:
  std::vector<metered_pipeline> metered(std::string_view name) const {
    std::vector<metered_pipeline> all;
    for (const auto* one : host_.chosen(name)) {
      all.push_back({one->config.name, one->revision, one->context->meters});
    }
    return all;
  }

  void record_later() {
    host_.runner.loop().after(traffic_history::step, [this] {
      worker_.post([this, running = metered({})] { history_.record(running); });
      record_later();
    });
  }

  const admin_host& host_;
  std::string started_ = log::time_now();
  traffic_history history_;
  admin_worker worker_;
};

}  // namespace

void add_overview_routes(admin_router& router, const admin_host& host) {
  const auto state = std::make_shared<overview>(host);
  router.add("GET", "/v1/server", std::bind_front(&overview::server, state));
  router.add("GET", "/v1/graph", std::bind_front(&overview::graph, state));
  router.add("GET", "/v1/stats", std::bind_front(&overview::stats, state));
  router.add("GET", "/v1/history", std::bind_front(&overview::history, state));
  router.add("GET", "/v1/health", std::bind_front(&overview::health, state));
}

}  // namespace eddy::app
