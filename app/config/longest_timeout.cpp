#include "app/config/longest_timeout.hpp"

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

duration longest_timeout_of(const settings& config, const config::node& root) {
  const auto* routes = root.find("routes");
  auto longest = routes != nullptr ? longest_timeout(*routes) : duration{};
  const auto consider = [&](const auto& plan) {
    if (plan.source) longest = std::max(longest, longest_timeout(plan.source->written.expand()));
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
  return longest;
}

}  // namespace eddy::app
