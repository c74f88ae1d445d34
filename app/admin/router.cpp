#include "app/admin/router.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/limits.hpp"
#include "core/base/number_text.hpp"
#include "core/value/json.hpp"
#include "core/value/member_of.hpp"

namespace eddy::app {

const std::string& admin_call::param(std::string_view name) const {
  const auto found = std::ranges::find(path_params, name, &named_values::value_type::first);
  if (found == path_params.end()) throw std::logic_error{"the route has no such parameter"};
  return found->second;
}

std::size_t admin_call::limit(std::size_t usual, std::size_t most) const {
  const auto written = query("limit");
  if (written.empty()) return usual;
  const auto number = number_from<std::size_t>(written).value_or(0);
  if (number >= 1 && number <= most) return number;
  throw admin_error{admin_error::bad_request, fmt::format("limit: expected 1 to {}", most)};
}

value admin_call::json() const {
  auto document = json::parse(body, limits{}.max_json_depth);
  if (document && document->is_object()) return std::move(*document);
  throw admin_error{admin_error::bad_request,
                    "expected a JSON object" + (document ? "" : ": " + document.error().summary)};
}

std::string text_member(const value& object, std::string_view key) {
  const auto& found = member_of(object, key);
  if (found.is_null() || found.is_string()) return std::string{found.text()};
  throw admin_error{admin_error::bad_request, fmt::format("{}: expected a string", key)};
}

named_values text_map_member(const value& object, std::string_view key) {
  const auto& found = member_of(object, key);
  const auto holds_string = [](const value::member& one) { return one.content.is_string(); };
  if (!found.is_null() &&
      (!found.is_object() || !std::ranges::all_of(found.members(), holds_string))) {
    throw admin_error{admin_error::bad_request,
                      fmt::format("{}: expected an object of strings", key)};
  }
  named_values all;
  for (const auto& one : found.members()) all.emplace_back(one.key(), one.content.text());
  return all;
}

void admin_router::add(std::string method, std::string path, admin_handler handler) {
  routes_.push_back({std::move(method), path_pattern{std::move(path)}, std::move(handler)});
}

future<value> admin_router::dispatch(const http_request& request, const std::string& body) const {
  for (const auto& [method, path, handler] : routes_) {
    admin_call call{request, body};
    if (method != request.method || !path.match(request.path, call.path_params)) continue;
    auto handling = handler(call);
    co_return co_await handling;
  }
  throw admin_error{admin_error::not_found,
                    "the admin API of this eddy has no such method and path"};
}

}  // namespace eddy::app
