#include "app/serve/route_binding.hpp"

#include <stdexcept>

#include "app/config/listeners.hpp"
#include "core/plugin/http_route.hpp"
#include "core/value/json.hpp"

namespace eddy::app {

std::vector<route_binding> claims_of(const settings& config) {
  std::vector<route_binding> bindings;
  for (const auto* plan : config.routes()) {
    const auto& route = *plugin::as_route(*plan);
    for (const auto* listener : listeners_of(route, config)) {
      const bool shared = listener->address == config.http.address;
      bindings.push_back({shared ? "" : listener->address, route.path,
                          !shared && listener->secure(), issues_tokens(*plan), route.hosts});
    }
  }
  return bindings;
}

std::string to_json(const std::vector<route_binding>& bindings) {
  value::array items;
  for (const auto& binding : bindings) {
    items.emplace_back(value::object{{"address", binding.address},
                                     {"path", binding.path.text()},
                                     {"tls", binding.secure},
                                     {"tokens", binding.issues_tokens}});
    if (binding.hosts.empty()) continue;
    items.back().set("hosts", value::array{binding.hosts.begin(), binding.hosts.end()});
  }
  return json::write(std::move(items));
}

std::vector<route_binding> claims_from_json(std::string_view text) {
  const auto document = json::parse(text, 3);
  if (!document) throw std::runtime_error{"stored routes are damaged: " + document.error().summary};
  std::vector<route_binding> bindings;
  for (const auto& item : document->items()) {
    const auto field = [&](std::string_view key) {
      const auto* found = item.find(key);
      return found != nullptr ? *found : value{};
    };
    bindings.push_back({std::string{field("address").text()},
                        path_pattern{std::string{field("path").text()}}, field("tls") == true,
                        field("tokens") == true});
    const auto hosts = field("hosts");
    for (const auto& host : hosts.items()) bindings.back().hosts.emplace_back(host.text());
  }
  return bindings;
}

}  // namespace eddy::app
