#include "core/http/http_request.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy {
namespace {

std::pair<std::string_view, std::string_view> split_at_equals(std::string_view pair) {
  const auto equals = pair.find('=');
  if (equals == std::string_view::npos) return {pair, {}};
  return {pair.substr(0, equals), pair.substr(equals + 1)};
}

std::optional<std::string> first_named(const named_values& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &named_values::value_type::first);
  if (found == values.end()) return std::nullopt;
  return found->second;
}

}  // namespace

named_values http_request::query_params() const {
  named_values params;
  const auto mark = target.find('?');
  if (mark == std::string::npos) return params;
  for (const auto pair : split_list(std::string_view{target}.substr(mark + 1), '&')) {
    // Servers disagree on whether a semicolon separates pairs, so such a pair is ambiguous.
    if (pair.find(';') != std::string_view::npos) continue;
    const auto [raw_name, raw_value] = split_at_equals(pair);
    auto name = query_decode(raw_name);
    auto content = query_decode(raw_value);
    if (name && content) params.emplace_back(std::move(*name), std::move(*content));
  }
  return params;
}

named_values http_request::cookies() const {
  named_values jar;
  for (const auto& field : headers) {
    if (!equal_ignoring_case(field.name, "Cookie")) continue;
    for (const auto pair : split_list(field.value, ';')) {
      auto [name, content] = split_at_equals(pair);
      if (content.size() >= 2 && content.starts_with('"') && content.ends_with('"')) {
        content = content.substr(1, content.size() - 2);
      }
      if (is_token(trim(name))) jar.emplace_back(trim(name), content);
    }
  }
  std::ranges::reverse(jar);
  return jar;
}

std::optional<std::string> http_request::query(std::string_view name) const {
  return first_named(query_params(), name);
}

std::optional<std::string> http_request::cookie(std::string_view name) const {
  return first_named(cookies(), name);
}

std::optional<std::string> http_request::path_param(std::string_view name) const {
  return first_named(path_params, name);
}

}  // namespace eddy
