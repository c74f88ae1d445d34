#include "plugins/lib/http_server/guarded_route.hpp"

#include "core/plugin/registry.hpp"
#include "net/http/problem.hpp"

namespace eddy::guards {
namespace {

http_response unauthorized(const denial& why, const exchange& call) {
  if (why.relayed) return *why.relayed;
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

/// Combines the rejections of several methods. A 401 offers the challenges of them all.
void merge_rejection(std::optional<http_response>& so_far, http_response next) {
  if (!so_far || (so_far->status == 401 && next.status != 401)) {
    so_far = std::move(next);
  } else if (const auto challenge = next.headers.find("WWW-Authenticate");
             challenge && so_far->status == 401 &&
             so_far->headers.find("WWW-Authenticate") != challenge) {
    so_far->headers.add_trusted("WWW-Authenticate", *challenge);
  }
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
             "How callers prove who they are. A caller who fails gets 401 before "
             "any processor runs. See [guards](guards.md).");
  spec.field("rate_limit", &self::rate_limit,
             "The label of a rate limit, or a map of `key` and either `resource` or `count` and "
             "`interval`: see [guards](guards.md#rate-limits). Requests over it get 429. Only "
             "requests that pass "
             "`auth` count.");
  spec.field("idempotency", &self::idempotency,
             "Gives a request that repeats an `Idempotency-Key` the first one's response. See "
             "[guards](guards.md#idempotency-keys).");
  spec.field("allow_ips", &self::allow_ips, "The only clients that may call. Others get 403.")
      .not_empty();
  spec.field("max_body", &self::max_body, "A larger request body gets 413, also if it streams.")
      .bytes();
  spec.field("cors", &self::cors, "Lets pages from other sites call this route.");
  spec.field("response_headers", &self::response_headers,
             "Fixed headers for every response, errors and preflights too. Each replaces any of "
             "the same name.");
  spec.check("response_headers", check_response_headers);
}

void guarded_route::finish_guards(const plugin::parse_state& whole) {
  // Even the default list of methods counts, with thousands of routes.
  if (!cors.enabled) cors.allowed_methods = std::vector<std::string>{};
  pipeline_name_ = whole.pipeline_name;
  guard_ = auth.identity;
  for (const auto& range : allow_ips) guard_ += range.identity();
}

std::string_view guarded_route::guard() const { return guard_; }

std::vector<std::string> guarded_route::credential_names() const {
  std::vector<std::string> all;
  for (const auto& one : auth.any) std::ranges::copy(one->credential_names(), back_inserter(all));
  return all;
}

std::vector<std::string> guarded_route::identity_headers() const {
  std::vector<std::string> all;
  for (const auto& one : auth.any) std::ranges::copy(one->identity_headers(), back_inserter(all));
  return all;
}

std::optional<http_response> guarded_route::preflight(const exchange& call) const {
  return cors.preflight(call);
}

std::optional<http_response> guarded_route::check_head(const exchange& call) const {
  if (allow_ips.empty() || is_within(call.request->remote_ip, allow_ips)) return std::nullopt;
  return net::problem(403, "this client's address may not call this route", call.id);
}

future<std::optional<http_response>> guarded_route::authorize(plugin::guard_check& check) const {
  // A denial counts as a failed login only if no method accepts. One method's credential may look
  // like a wrong guess to another.
  std::vector<std::pair<const authenticator*, std::optional<denial>>> denials;
  for (const auto& method : auth.any) {
    auto denied = co_await method->authenticate(check);
    if (denied) {
      denials.emplace_back(method.get(), std::move(denied));
    } else if (method->signs_body()) {
      check.needs_body = true;
    } else {
      check.needs_body = false;
      auto rejection = record_login(*method, denied, *check.call);
      if (rejection) co_return rejection;
      co_return co_await admit(check);
    }
  }
  if (std::ranges::any_of(auth.any, &authenticator::takes_jwt)) {
    std::erase_if(denials, [](const auto& one) { return one.second->mistook_jwt; });
  }
  std::optional<http_response> rejection;
  for (const auto& [method, denied] : denials) {
    merge_rejection(rejection, record_login(*method, denied, *check.call).value());
  }
  if (check.needs_body) co_return std::nullopt;
  if (rejection) co_return rejection;
  co_return co_await admit(check);
}

std::optional<http_response> guarded_route::authorize_body(plugin::guard_check& check,
                                                           const payload& body) const {
  const auto& headers = check.call->request->headers;
  const authenticator* last = nullptr;
  std::optional<denial> denied;
  for (const auto& method : auth.any) {
    // Of several methods, `authorize` may have refused this one.
    if (!method->signs_body() || (auth.any.size() > 1 && method->check(headers))) continue;
    last = method.get();
    denied = method->check_body(headers, body.bytes);
    if (!denied) break;
  }
  if (last == nullptr) return net::problem(401, "the signature has expired", check.call->id);
  return record_login(*last, denied, *check.call);
}

void guarded_route::decorate(const http_request& request, http_response& response) const {
  for (const auto& [name, text] : response_headers) response.headers.set(name, text);
  cors.decorate(request, response.headers);
}

future<std::optional<http_response>> guarded_route::admit(plugin::guard_check& check) const {
  constexpr auto now = ready_future<std::optional<http_response>>;
  if (!rate_limit) return now(check_key(check));
  auto counting = rate_limit.take(check);
  if (counting.ready()) return now(admit_counted(counting.take(), check));
  return admit_later(std::move(counting), check);
}

future<std::optional<http_response>> guarded_route::admit_later(future<standing> counting,
                                                                plugin::guard_check& check) const {
  const auto counted = co_await counting;
  co_return admit_counted(counted, check);
}

std::optional<http_response> guarded_route::admit_counted(const standing& counted,
                                                          plugin::guard_check& check) const {
  rate_limit.announce(counted, check.response_headers);
  if (counted.allowed) return check_key(check);
  return too_many_requests("this route's rate_limit is used up", counted.reset, *check.call);
}

std::optional<http_response> guarded_route::check_key(plugin::guard_check& check) const {
  return idempotency ? idempotency->check_key(check) : std::nullopt;
}

future<std::optional<http_response>> guarded_route::recall(plugin::guard_check& check,
                                                           const payload& body) const {
  return idempotency ? idempotency->recall(check, body, *this, auth)
                     : http_route::recall(check, body);
}

std::optional<http_response> guarded_route::record_login(const authenticator& method,
                                                         const std::optional<denial>& denied,
                                                         const exchange& call) const {
  if (denied && !denied->wrong_secret) return unauthorized(*denied, call);
  const auto user = method.guessable_user(call.request->headers);
  if (!user && !denied) return std::nullopt;

  const auto& ip = call.request->remote_ip;
  const auto name = user.value_or("");
  auto wait = failures_->record(ip, name, denied.has_value());
  if (denied && wait == duration::zero()) {
    log_failed_login(pipeline_name_, path.text(), name, denied->reason, call);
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
