#include "app/run/drain_timeout.hpp"

#include <algorithm>

#include "core/config/units.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

/// Returns the longest `timeout` field written in a component's config. Except for a route's,
/// the default timeouts are shorter than the minimum drain timeout.
duration longest_timeout(const config::node& written) {
  auto longest = written.key == "timeout" ? config::parse_duration(written.text).value_or(0s) : 0s;
  for (const auto& child : written.children) longest = std::max(longest, longest_timeout(child));
  return longest;
}

}  // namespace

duration drain_timeout(const settings& config) {
  if (config.shutdown_timeout) return *config.shutdown_timeout;
  // The last response still has to be written and archived.
  constexpr duration margin = 5s;
  duration longest = 20s - margin;
  const auto consider = [&](const auto& plan) {
    if (plan.source) longest = std::max(longest, longest_timeout(plan.source->written));
  };
  if (config.input) consider(*config.input);
  for (const auto* route : config.routes()) {
    consider(*route);
    longest = std::max(longest, plugin::as_route(*route)->timeout);
  }
  if (config.output) consider(*config.output);
  if (config.error_handling.dead_letter) consider(*config.error_handling.dead_letter);
  std::ranges::for_each(config.pipeline.processors, consider);
  std::ranges::for_each(config.input_resources.plans, consider);
  std::ranges::for_each(config.processor_resources.plans, consider);
  std::ranges::for_each(config.output_resources.plans, consider);
  return std::min(longest, duration::max() - margin) + margin;
}

}  // namespace eddy::app
