#include "app/admin/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/telemetry/metric_names.hpp"

namespace eddy::app {
namespace {

using counts_by_path = std::unordered_map<std::string, traffic_counts>;

/// Interpolates within a bucket, as Prometheus does. The last bucket has no upper bound, and gives
/// its lower one.
std::optional<float> quantile_ms(const traffic_counts& counted, double fraction) {
  const auto timed = std::reduce(counted.buckets.begin(), counted.buckets.end());
  if (timed <= 0) return std::nullopt;
  auto rank = fraction * static_cast<double>(timed);
  double lower = 0;
  for (std::size_t i = 0; i < metrics::bucket_bounds.size(); ++i) {
    const auto upper = static_cast<double>(metrics::bucket_bounds.at(i)) / 1000;
    const auto inside = static_cast<double>(counted.buckets.at(i));
    if (rank <= inside) return static_cast<float>(std::lerp(lower, upper, rank / inside));
    rank -= inside;
    lower = upper;
  }
  return static_cast<float>(lower);
}

value rounded_figure(std::optional<float> figure) {
  return figure ? value{std::round(static_cast<double>(*figure) * 1000) / 1000} : value{};
}

/// Reads the families that one kind of component has.
counts_by_path read_kind(metrics::registry& meters, std::string_view counted,
                         std::string_view failed, std::string_view timed) {
  counts_by_path all;
  for (const auto& one : read_series(meters, counted)) all[one.path].count += one.cells.front();
  for (const auto& one : read_series(meters, failed)) all[one.path].errors += one.cells.front();
  for (const auto& one : read_series(meters, timed)) {
    auto& buckets = all[one.path].buckets;
    std::ranges::transform(std::span{one.cells}.subspan(1), buckets, buckets.begin(), std::plus{});
  }
  return all;
}

}  // namespace

std::vector<component_series> read_series(metrics::registry& meters, std::string_view family,
                                          std::string_view label) {
  constexpr std::string_view root = "root.";
  std::vector<component_series> all;
  for (auto& [labels, cells] : meters.read(family)) {
    auto& one = all.emplace_back(component_series{.cells = std::move(cells)});
    for (auto& [name, content] : metrics::parse_labels(labels)) {
      if (name == "path" && content.starts_with(root)) one.path = content.substr(root.size());
      if (name == label) one.label = std::move(content);
    }
  }
  return all;
}

void traffic_counts::add(const traffic_counts& other, std::int64_t times) {
  count += times * other.count;
  errors += times * other.errors;
  for (std::size_t i = 0; i < buckets.size(); ++i) buckets.at(i) += times * other.buckets.at(i);
}

traffic_counts traffic_counts::since(const traffic_counts* earlier) const {
  auto change = *this;
  if (earlier != nullptr) change.add(*earlier, -1);
  return change;
}

pipeline_counts pipeline_counts::read(metrics::registry& meters) {
  pipeline_counts all;
  all.nodes = read_kind(meters, "output_sent", "output_error", "eddy_output_duration_seconds");
  for (auto& [path, counted] : all.nodes) counted.count += counted.errors;
  all.nodes.merge(read_kind(meters, "processor_received", "processor_error",
                            "eddy_processor_duration_seconds"));

  auto inputs = read_kind(meters, {}, {}, "eddy_http_request_duration_seconds");
  for (const auto& one : read_series(meters, "eddy_http_requests_total", "status")) {
    auto& counted = inputs[one.path];
    counted.count += one.cells.front();
    if (one.label.starts_with('5')) counted.errors += one.cells.front();
  }
  inputs.merge(read_kind(meters, "input_received", "eddy_fetch_failures_total", {}));
  for (const auto& [path, counted] : inputs) {
    // A backlog is an input under its component's path, and its messages have been counted once.
    if (all.nodes.emplace(path, counted).second) all.total.add(counted);
  }
  std::erase_if(all.nodes,
                [](const auto& one) { return one.second.count == 0 && one.second.errors == 0; });
  return all;
}

const traffic_counts* pipeline_counts::find(const std::string& path) const {
  const auto found = nodes.find(path);
  return found != nodes.end() ? &found->second : nullptr;
}

traffic_rates::traffic_rates(const traffic_counts& counted, duration period)
    : p50_ms{quantile_ms(counted, 0.5)}, p99_ms{quantile_ms(counted, 0.99)} {
  const auto seconds = std::max(std::chrono::duration<float>{period}.count(), 1.0F);
  rate = static_cast<float>(counted.count) / seconds;
  error_rate = static_cast<float>(counted.errors) / seconds;
}

value traffic_rates::to_json() const {
  return value::object{{"rate", rounded_figure(rate)},
                       {"error_rate", rounded_figure(error_rate)},
                       {"p50_ms", rounded_figure(p50_ms)},
                       {"p99_ms", rounded_figure(p99_ms)}};
}

}  // namespace eddy::app
