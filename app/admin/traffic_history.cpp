#include "app/admin/traffic_history.hpp"

#include <algorithm>

#include "app/unix_time.hpp"

namespace eddy::app {

const pipeline_counts& traffic_history::sample::of(const metered_pipeline& pipeline) const {
  static const pipeline_counts nothing;
  const auto found = pipelines.find(pipeline.meters);
  return found != pipelines.end() ? found->second : nothing;
}

std::size_t traffic_history::key_of(const std::string& pipeline, const std::string& node) {
  return std::hash<std::string>{}(pipeline + '\n' + node);
}

void traffic_history::record(const std::vector<metered_pipeline>& running) {
  constexpr std::size_t max_steps = std::chrono::hours{1} / step;
  constexpr std::size_t max_kept = 256;
  sample now;
  recorded_step made{unix_milliseconds()};
  const auto keep = [&](std::size_t key, const traffic_counts& change) {
    if (change.count == 0 && change.errors == 0) return;
    made.busiest.emplace_back(key, traffic_rates{change, now.taken - newer_.taken});
  };
  traffic_counts of_all;
  for (const auto& pipeline : running) {
    const auto& before = newer_.of(pipeline);
    const auto& counts = now.pipelines[pipeline.meters] = pipeline_counts::read(*pipeline.meters);
    const auto change = counts.total.since(&before.total);
    of_all.add(change);
    keep(key_of(pipeline.name, {}), change);
    for (const auto& [path, counted] : counts.nodes) {
      keep(key_of(pipeline.name, path), counted.since(before.find(path)));
    }
  }
  if (made.busiest.size() > max_kept) {
    std::ranges::stable_sort(made.busiest, std::greater{},
                             [](const auto& one) { return one.second.rate; });
    made.busiest.resize(max_kept);
    made.complete = false;
  }
  made.busiest.emplace_back(key_of({}, {}), traffic_rates{of_all, now.taken - newer_.taken});
  made.busiest.shrink_to_fit();
  if (steps_.size() == max_steps) steps_.pop_front();
  steps_.push_back(std::move(made));
  older_ = std::exchange(newer_, std::move(now));
}

value traffic_history::stats_of(const metered_pipeline& pipeline) const {
  const auto period = clock::now() - older_.taken;
  const auto figures = [&](const traffic_counts& counted, const traffic_counts* earlier) {
    auto shown = traffic_rates{counted.since(earlier), period}.to_json();
    shown.set("count", counted.count);
    shown.set("errors", counted.errors);
    return shown;
  };
  const auto counts = pipeline_counts::read(*pipeline.meters);
  const auto& before = older_.of(pipeline);
  value::object nodes;
  for (const auto& [path, counted] : counts.nodes) {
    nodes.emplace_back(path, figures(counted, before.find(path)));
  }
  return value::object{{"name", pipeline.name},
                       {"revision", pipeline.revision},
                       {"total", figures(counts.total, &before.total)},
                       {"nodes", std::move(nodes)}};
}

value traffic_history::points_of(const std::string& pipeline, const std::string& node) const {
  const auto key = key_of(pipeline, node);
  value::array points;
  for (const auto& [unix_ms, busiest, complete] : steps_) {
    const auto found = std::ranges::find(busiest, key, [](const auto& one) { return one.first; });
    auto point = (found != busiest.end() ? found->second : traffic_rates{}).to_json();
    if (found == busiest.end() && !complete) {
      point.set("rate", value{});
      point.set("error_rate", value{});
    }
    point.set("time", timestamp_of(unix_ms));
    points.push_back(std::move(point));
  }
  return points;
}

}  // namespace eddy::app
