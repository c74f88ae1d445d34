#include "plugins/lib/http_server/guarded_route.hpp"

#include "net/http/problem.hpp"

namespace eddy::guards {
namespace {

http_response unauthorized(const denial& why, const exchange& call) {
  auto rejection = net::problem(why.status, why.reason, call.id);
  if (!why.challenge.empty()) rejection.headers.add("WWW-Authenticate", why.challenge);
  return rejection;
}

http_response too_many_requests(std::string_view reason, duration wait, const exchange& call) {
  auto rejection = net::problem(429, reason, call.id);
  // Round up, so that a caller who waits this long is not early.
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(wait);
  rejection.headers.add_trusted("Retry-After", std::to_string(seconds.count()));
  return rejection;
}

std::optional<std::string> check_response_headers(const guard_settings& route) {
  for (const auto& [name, text] : route.response_headers) {
    if (!is_token(name)) return '"' + name + "\" is not a header's name";
    if (is_hop_by_hop(name)) return name + " belongs to the connection, and eddy sets it";
    if (route.cors.controls(name)) return name + " is set by cors; use the field there";
  }
  return std::nullopt;
}

}  // namespace

void guard_settings::describe(config::spec<guard_settings>& spec) {
  using self = guard_settings;
  spec.field("auth", &self::auth,
             "The one authentication method for this route. A caller who fails it gets 401 before "
             "any processor runs. See [guards](guards.md).");
  spec.field(
      "rate_limit", &self::rate_limit,
      "The label of a rate limit. Requests over it get 429 with `Retry-After`. Only requests "
      "that pass `auth` count.");
  spec.field("cors", &self::cors, "Lets pages from other sites call this route.");
  spec.field("response_headers", &self::response_headers,
             "Fixed headers for every response, errors and preflights too. Each replaces any of "
             "the same name.");
  spec.check("response_headers", check_response_headers);
}

std::string_view guarded_route::guard() const {
  return auth ? std::string_view{auth->identity} : std::string_view{};
}

std::vector<std::string> guarded_route::credential_names() const {
  return auth ? auth->credential_names() : std::vector<std::string>{};
}

std::optional<http_response> guarded_route::preflight(const exchange& call) const {
  return cors.preflight(call);
}

std::optional<http_response> guarded_route::check_head(const exchange& call) const {
  if (auth) {
    const auto denied = auth->check(call.request->headers);
    if (!denied && auth->signs_body()) return std::nullopt;
    if (auto rejection = record_login(denied, call)) return rejection;
  }
  return admit(call);
}

bool guarded_route::checks_body() const { return auth && auth->signs_body(); }

std::optional<http_response> guarded_route::check_body(const exchange& call,
                                                       const payload& body) const {
  if (!guarded_route::checks_body()) return std::nullopt;
  const auto denied = auth->check_body(call.request->headers, body.bytes);
  if (auto rejection = record_login(denied, call)) return rejection;
  return admit(call);
}

void guarded_route::decorate(const http_request& request, http_response& response) const {
  for (const auto& [name, text] : response_headers) response.headers.set(name, text);
  cors.decorate(request, response.headers);
}

std::optional<http_response> guarded_route::admit(const exchange& call) const {
  const auto wait = rate_limit ? rate_limit->take() : duration::zero();
  if (wait == duration::zero()) return std::nullopt;
  return too_many_requests("this route's rate_limit is used up", wait, call);
}

std::optional<http_response> guarded_route::record_login(const std::optional<denial>& denied,
                                                         const exchange& call) const {
  if (denied && !denied->wrong_secret) return unauthorized(*denied, call);
  const auto user = auth->guessable_user(call.request->headers);
  if (!user && !denied) return std::nullopt;

  const auto& ip = call.request->remote_ip;
  const auto name = user.value_or("");
  auto wait = failures_->record(ip, name, denied.has_value());
  if (denied && wait == duration::zero()) {
    log_failed_login(pipeline_name, path.text(), name, denied->reason, call);
  }
  // A failure under a known name also counts against the bucket for unknown names. Otherwise the
  // status would reveal which names exist.
  if (denied && !name.empty()) wait = std::max(wait, failures_->record(ip, "", true));
  if (user && wait > duration::zero()) {
    return too_many_requests("too many attempts have failed", wait, call);
  }
  if (denied) return unauthorized(*denied, call);
  return std::nullopt;
}

}  // namespace eddy::guards
