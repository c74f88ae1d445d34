#include "app/serve/route_binding.hpp"

#include <stdexcept>

#include "core/value/json.hpp"

namespace eddy::app {

std::vector<route_binding> claims_of(const settings& config) {
  std::vector<route_binding> claims;
  for (const auto* plan : config.routes()) {
    const auto& route = *plugin::as_route(*plan);
    claims.push_back({route.address == config.http.address ? "" : route.address, route.path,
                      !route.cert_file.empty(), issues_tokens(*plan)});
  }
  return claims;
}

std::string to_json(const std::vector<route_binding>& claims) {
  value::array items;
  for (const auto& claim : claims) {
    items.emplace_back(value::object{{"address", claim.address},
                                     {"path", claim.path.text()},
                                     {"tls", claim.secure},
                                     {"tokens", claim.issues_tokens}});
  }
  return json::write(std::move(items));
}

std::vector<route_binding> claims_from_json(std::string_view text) {
  const auto document = json::parse(text, 2);
  if (!document) throw std::runtime_error{"stored routes are damaged: " + document.error().summary};
  std::vector<route_binding> claims;
  for (const auto& item : document->items()) {
    const auto field = [&](std::string_view key) {
      const auto* found = item.find(key);
      return found != nullptr ? *found : value{};
    };
    claims.push_back({std::string{field("address").text()},
                      path_pattern{std::string{field("path").text()}}, field("tls") == true,
                      field("tokens") == true});
  }
  return claims;
}

}  // namespace eddy::app
