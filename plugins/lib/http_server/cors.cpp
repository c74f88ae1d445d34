#include "plugins/lib/http_server/cors.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/http/list_header.hpp"
#include "net/http/problem.hpp"

namespace eddy::guards {
namespace {

using namespace std::string_view_literals;

constexpr auto request_method = "Access-Control-Request-Method"sv;
constexpr auto request_headers = "Access-Control-Request-Headers"sv;

constexpr auto allow_origin_header = "Access-Control-Allow-Origin"sv;
constexpr auto allow_methods_header = "Access-Control-Allow-Methods"sv;
constexpr auto allow_headers_header = "Access-Control-Allow-Headers"sv;
constexpr auto allow_credentials_header = "Access-Control-Allow-Credentials"sv;
constexpr auto expose_headers_header = "Access-Control-Expose-Headers"sv;
constexpr auto max_age_header = "Access-Control-Max-Age"sv;
constexpr std::array controlled_headers{allow_origin_header,   allow_methods_header,
                                        allow_headers_header,  allow_credentials_header,
                                        expose_headers_header, max_age_header};

constexpr std::array always_allowed_headers{"Accept"sv, "Accept-Language"sv, "Content-Language"sv,
                                            "Origin"sv};

bool lists(const auto& names, std::string_view name) {
  return std::ranges::any_of(names, [name](auto& one) { return equal_ignoring_case(one, name); });
}

bool allows(const auto& names, std::string_view name) {
  return lists(names, "*") || lists(names, name);
}

std::string joined(const auto& names) {
  std::string text;
  for (const auto& name : names) text.append(text.empty() ? "" : ", ").append(name);
  return text;
}

void vary_by(std::string_view name, header_block& headers) {
  auto names = list_items(headers, "Vary");
  if (allows(names, name)) return;
  names.push_back(name);
  headers.set("Vary", joined(names));
}

bool is_preflight(const http_request& request) {
  return request.method == "OPTIONS" && request.headers.find("Origin") &&
         request.headers.find(request_method);
}

bool is_origin_or_any(std::string_view text) {
  const auto scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return text == "*";
  auto host = text.substr(scheme_end + 3);
  // A wildcard needs a domain of two labels, since anyone can register a name under `*.com`.
  if (host.starts_with("*.") && host.find('.', 2) != std::string_view::npos) host.remove_prefix(2);
  return is_token(text.substr(0, scheme_end)) && !host.empty() &&
         host.find_first_of("/?#@, *") == std::string_view::npos && !text.starts_with('*');
}

/// `https://*.example.com` takes subdomains at any depth, with that scheme and port.
bool origin_matches(std::string_view pattern, std::string_view origin) {
  const auto star = pattern.find('*');
  if (star == std::string_view::npos) return equal_ignoring_case(pattern, origin);
  if (pattern == "*") return true;
  if (origin.size() < pattern.size()) return false;
  const auto scheme = take_front(origin, star);
  const auto labels = take_front(origin, origin.size() - (pattern.size() - star - 1));
  const auto in_label = [](char c) {
    return is_digit(c) || ascii_lower(c) != ascii_upper(c) || c == '-' || c == '.' || c == '_';
  };
  return equal_ignoring_case(scheme, pattern.substr(0, star)) &&
         equal_ignoring_case(origin, pattern.substr(star + 1)) &&
         std::ranges::all_of(labels, in_label);
}

bool allows_origin(const cors_policy& policy, std::string_view origin) {
  return std::ranges::any_of(policy.allowed_origins,
                             [&](const auto& pattern) { return origin_matches(pattern, origin); });
}

http_response preflight_response(const cors_policy& policy, const exchange& call) {
  const auto refuse = [&](std::string_view what, std::string_view field) {
    const auto detail = std::string{what}.append(" is not in cors.").append(field);
    return net::problem(403, detail, call.id);
  };
  const auto& asked = call.request->headers;
  const auto origin = *asked.find("Origin");
  const auto method = *asked.find(request_method);
  const auto names = list_items(asked, request_headers);
  if (!allows_origin(policy, origin)) return refuse(origin, "allowed_origins");
  if (!allows(policy.allowed_methods, method)) return refuse(method, "allowed_methods");
  for (const auto name : names) {
    if (!lists(always_allowed_headers, name) && !allows(policy.allowed_headers, name)) {
      return refuse(name, "allowed_headers");
    }
  }

  // Echo what was requested rather than `*`, which browsers do not apply to Authorization.
  http_response response;
  response.headers.add(allow_methods_header, method);
  if (!names.empty()) response.headers.add(allow_headers_header, joined(names));
  if (policy.max_age) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(*policy.max_age);
    response.headers.add(max_age_header, std::to_string(seconds.count()));
  }
  return response;
}

}  // namespace

void cors_policy::describe(config::spec<cors_policy>& spec) {
  using self = cors_policy;
  spec.field("enabled", &self::enabled,
             "Answers preflights, and replaces any CORS headers of an upstream with its own.");
  spec.field("allowed_origins", &self::allowed_origins,
             "The origins that may call, as in `https://app.example.com` or "
             "`https://*.example.com`. `*` allows any.");
  spec.field("allowed_headers", &self::allowed_headers,
             "Headers that a page may send, such as `Authorization`, or `Content-Type` for JSON. "
             "`*` allows any.");
  spec.field("allowed_methods", &self::allowed_methods,
             "Methods that a preflight may ask for. `*` allows any.");
  spec.field("exposed_headers", &self::exposed_headers,
             "Response headers that a page may read, such as `Retry-After`. `*` exposes all.");
  spec.field(
      "allow_credentials", &self::allow_credentials,
      "Lets a page call with the browser's cookies and stored passwords. Origins and exposed "
      "headers must then be named.");
  spec.field("max_age", &self::max_age,
             "How long a browser may cache a preflight. Unset, the browser decides.");

  spec.require("allowed_origins", "name at least one origin, or \"*\" for any",
               [](const self& c) { return !c.enabled || !c.allowed_origins.empty(); });
  spec.require(
      "allowed_origins",
      "expected \"*\" or a whole origin with no path or final slash, as in https://app.example.com",
      [](const self& c) { return std::ranges::all_of(c.allowed_origins, is_origin_or_any); });
  spec.require(
      "allow_credentials",
      "would let every site act as the user; name the allowed_origins in place of \"*\"",
      [](const self& c) { return !c.allow_credentials || !lists(c.allowed_origins, "*"); });
  spec.require(
      "exposed_headers", "browsers ignore \"*\" with allow_credentials; name the headers",
      [](const self& c) { return !c.allow_credentials || !lists(c.exposed_headers, "*"); });
  for (const auto& [field, member] : {std::pair{"allowed_headers", &self::allowed_headers},
                                      std::pair{"allowed_methods", &self::allowed_methods},
                                      std::pair{"exposed_headers", &self::exposed_headers}}) {
    spec.require(field, "write one name an item", [names = member](const self& c) {
      return std::ranges::all_of(c.*names, is_token);
    });
  }
  spec.warn("", "these settings have no effect; add enabled: true",
            [](const self& c) { return c.enabled || c.allowed_origins.empty(); });
}

bool cors_policy::controls(std::string_view name) const {
  return enabled && lists(controlled_headers, name);
}

std::optional<http_response> cors_policy::preflight(const exchange& call) const {
  if (!enabled || !is_preflight(*call.request)) return std::nullopt;
  return preflight_response(*this, call);
}

void cors_policy::decorate(const http_request& request, header_block& headers) const {
  if (!enabled) return;
  const bool preflighting = is_preflight(request);
  if (preflighting) {
    vary_by(request_method, headers);
    vary_by(request_headers, headers);
  } else {
    headers.remove_if([this](const header& field) { return controls(field.name); });
  }

  // A cache may serve a browser the response to a request that had no Origin. Every response must
  // therefore be the same, or else carry `Vary: Origin`.
  if (lists(allowed_origins, "*")) {
    headers.add_trusted(allow_origin_header, "*");
  } else {
    vary_by("Origin", headers);
    const auto origin = request.headers.find("Origin");
    if (!origin || !allows_origin(*this, *origin)) return;
    headers.add(allow_origin_header, *origin);
  }
  if (allow_credentials) headers.add_trusted(allow_credentials_header, "true");
  if (!preflighting && !exposed_headers.empty()) {
    headers.add_trusted(expose_headers_header, joined(exposed_headers));
  }
}

}  // namespace eddy::guards
