#include "plugins/lib/http_client/oauth2.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "core/encoding/percent.hpp"
#include "core/message/body_stream.hpp"
#include "core/value/json.hpp"
#include "net/http/http_pool.hpp"
#include "plugins/lib/http_client/error_response.hpp"
#include "plugins/lib/http_client/redirect.hpp"
#include "plugins/lib/http_client/request_builder.hpp"

namespace eddy::http {
namespace {

using namespace std::chrono_literals;

std::shared_ptr<net::upstream_request> token_request(const oauth2_settings& settings,
                                                     const net::url& endpoint,
                                                     bool secret_in_form) {
  auto request = std::make_shared<net::upstream_request>();
  request->method = "POST";
  request->target = endpoint.target;
  request->headers.add_trusted("Content-Type", "application/x-www-form-urlencoded");
  request->headers.add_trusted("Accept", "application/json");

  std::string form;
  const auto add = [&](std::string_view name, std::string_view content) {
    form += fmt::format("{}{}={}", form.empty() ? "" : "&", percent_encode(name),
                        percent_encode(content));
  };
  const auto& extra = settings.endpoint_params;
  if (std::ranges::none_of(extra, [](const auto& entry) { return entry.first == "grant_type"; })) {
    add("grant_type", "client_credentials");
  }
  if (!settings.scopes.empty()) add("scope", fmt::to_string(fmt::join(settings.scopes, " ")));
  for (const auto& [name, given] : extra) {
    if (given.is_scalar()) add(name, given.text);
    for (const auto& item : given.children) add(name, item.text);
  }
  if (secret_in_form) {
    add("client_id", settings.client_key);
    add("client_secret", settings.client_secret);
  } else {
    request->headers.add("Authorization",
                         basic_authorization(percent_encode(settings.client_key) + ':' +
                                             percent_encode(settings.client_secret)));
  }
  request->body = make_payload(pipeline_policy::defaults(), std::move(form));
  return request;
}

/// Calls the token endpoint, following redirects within its origin. Buffers the response body.
future<result<http_response>> call_endpoint(addressed_request outgoing, net::http_pool& pool,
                                            scheduler& loop, instant deadline) {
  const redirect_policy redirects{.bound_to_origin = true};
  for (unsigned followed = 0;; ++followed) {
    net::call_options options{.deadline = [deadline] { return deadline; },
                              .fresh_connection = true};
    auto calling = pool.call(outgoing.server, outgoing.request, std::move(options));
    auto response = co_await calling;
    if (!response) co_return fail(std::move(response.error().cause));
    if (is_redirect(response->status)) {
      if (auto next = redirects.follow(outgoing, *response, followed)) {
        outgoing = std::move(*next);
        continue;
      }
    }
    auto collecting = collect_answer(response->body, pipeline_policy::defaults(), loop, deadline);
    auto body = co_await collecting;
    if (!body) co_return fail(std::move(body.error()));
    response->body = std::move(*body);
    co_return std::move(*response);
  }
}

/// Returns the error code, such as `invalid_client` (RFC 6749, 5.2). Returns an empty string for
/// free text, which might repeat the secret.
std::string error_code_in(const value& document, std::string_view secret) {
  constexpr std::size_t longest = 64;
  const auto* field = document.find("error");
  const auto code = field != nullptr ? field->text() : std::string_view{};
  return is_token(code) && code.size() <= longest && code != secret ? std::string{code} : "";
}

/// Returns when to renew a token: a little early, so that it does not expire in transit.
instant renewal_time(const value* expires_in) {
  const auto seconds =
      expires_in != nullptr ? std::strtod(to_text(*expires_in).c_str(), nullptr) : 0;
  constexpr double one_year = 365 * 24 * 3600;
  const bool plausible = seconds > 0 && seconds < one_year;
  if (!plausible) return never;
  const auto life = std::chrono::round<duration>(std::chrono::duration<double>{seconds});
  return from_now(life - std::min<duration>(10s, life / 4));
}

}  // namespace

void oauth2_settings::describe(config::spec<oauth2_settings>& spec) {
  using self = oauth2_settings;
  spec.field("enabled", &self::enabled,
             "Sends a bearer token. It is renewed when it expires, or an HTTP call gets 401.");
  spec.field("client_key", &self::client_key, "The client's ID.");
  spec.field("client_secret", &self::client_secret, "The client's secret.");
  spec.field("token_url", &self::token_url, "The token endpoint.");
  spec.field("scopes", &self::scopes, "The scopes to ask for.");
  spec.field("endpoint_params", &self::endpoint_params,
             "Extra form fields for the token request. Each is a value or a list.");
  spec.require("token_url", "expected an http or https URL",
               [](const self& s) { return !s.enabled || net::parse_url(s.token_url).has_value(); });
  spec.warn("", "these settings have no effect; add enabled: true",
            [](const self& s) { return s.enabled || s.token_url.empty(); });
}

std::optional<result<std::string>> token_source::cached() {
  auto& own = cache();
  const std::lock_guard lock{own.mutex};
  const auto left = own.current.fresh_until - clock::now();
  if (left <= duration{}) return std::nullopt;
  auto copy = own.current.authorization;
  if (!copy && left < copy.error().retry_after) {
    copy.error().retry_after = std::chrono::ceil<decltype(error::retry_after)>(left);
  }
  return copy;
}

void token_source::invalidate(std::string_view authorization) {
  auto& own = cache();
  const std::lock_guard lock{own.mutex};
  if (own.current.authorization && *own.current.authorization == authorization) own.current = {};
}

future<result<std::string>> token_source::authorization(const oauth2_settings& settings,
                                                        net::http_pool& pool, scheduler& loop,
                                                        instant deadline) {
  if (auto ready = cached()) co_return std::move(*ready);
  const auto permit = co_await cache().fetching.acquire(loop);
  if (auto ready = cached()) co_return std::move(*ready);
  if (!permit) co_return fail(fault::unavailable, "too many calls wait for an OAuth 2 token");
  auto fetched = co_await fetch(settings, pool, loop, deadline);
  auto& own = cache();
  const std::lock_guard lock{own.mutex};
  own.current = std::move(fetched);
  co_return own.current.authorization;
}

future<token_source::token> token_source::fetch(const oauth2_settings& settings,
                                                net::http_pool& pool, scheduler& loop,
                                                instant deadline) {
  // A failure is cached briefly, so that the waiting calls do not each try the endpoint in turn.
  const auto failed = [](const std::string& why, const http_response& response) {
    error cause{fault::delivery, "cannot get an OAuth 2 token: " + why};
    set_retry_after(response.status, response.headers, 5min, cause);
    const auto until = from_now(std::max<duration>(250ms, cause.retry_after));
    return token{fail(std::move(cause)), until};
  };
  const auto endpoint = net::parse_url(settings.token_url).value();
  // Keep the error codes of both tries, since either may be the informative one.
  std::vector<std::string> codes;
  for (bool first_try = true;; first_try = false) {
    addressed_request request{endpoint.server, token_request(settings, endpoint, secret_in_form_)};
    auto calling = call_endpoint(std::move(request), pool, loop, deadline);
    const auto response = co_await calling;
    if (!response) co_return failed(response.error().summary, {});
    const auto document = json::parse(response->body->bytes, json::depth_ceiling).value_or(value{});
    const auto* access = document.find("access_token");
    if (response->status == 200 && access != nullptr && !access->text().empty()) {
      co_return token{"Bearer " + std::string{access->text()},
                      renewal_time(document.find("expires_in"))};
    }

    auto code = error_code_in(document, settings.client_secret);
    if (!code.empty() && (codes.empty() || codes.back() != code)) codes.push_back(std::move(code));
    if (first_try && (response->status == 400 || response->status == 401)) {
      secret_in_form_ = !secret_in_form_;
      continue;
    }
    auto why = response->status == 200 ? std::string{"the answer has no access_token"}
                                       : fmt::format("the endpoint answered {}", response->status);
    if (!codes.empty()) why += fmt::format(": {}", fmt::join(codes, ", "));
    co_return failed(why, *response);
  }
}

}  // namespace eddy::http
