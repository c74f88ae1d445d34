#include "plugins/lib/http_server/idempotency.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/crypto/hashing.hpp"
#include "core/encoding/hex.hpp"
#include "core/message/body_stream.hpp"
#include "core/message/exchange_state.hpp"
#include "net/http/problem.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"
#include "plugins/lib/http_server/stored_answer.hpp"
#include "plugins/lib/response_stage/compressing.hpp"

namespace eddy::guards {
namespace {

constexpr std::string_view idempotency_header = "Idempotency-Key";
constexpr std::size_t max_key_length = 255;
/// The first line of every item. It names the version of the format.
constexpr std::string_view item_heading = "eddy-idempotency 1\n";

/// The draft quotes the key, and most clients do not.
std::string_view unquoted(std::string_view key) {
  const bool quoted = key.size() >= 2 && key.starts_with('"') && key.ends_with('"');
  return quoted ? key.substr(1, key.size() - 2) : key;
}

/// Hashes the parts so that none can run into the next.
std::string hash_of_parts(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const auto part : parts) joined += concatenate({std::to_string(part.size()), ":", part});
  return hex_encode(crypto::fingerprint{joined}.bytes());
}

/// Returns the headers whose names are `wanted`, as one text.
template <class Predicate>
std::string headers_where(const http_request& request, Predicate wanted) {
  std::vector<std::string> found;
  for (const auto& [name, text] : request.headers) {
    if (wanted(name)) found.push_back(concatenate({ascii_lower(name), ":", text, "\n"}));
  }
  std::ranges::sort(found);
  std::string joined;
  for (const auto& one : found) joined += one;
  return joined;
}

/// Returns the most stable thing that says who the caller is. The prefixes keep the kinds apart.
std::string caller_of(const exchange& call, const auth_methods& auth) {
  if (const auto* subject = call.claims ? call.claims->find("sub") : nullptr) {
    const auto* issuer = call.claims->find("iss");
    return 's' + hash_of_parts({issuer != nullptr ? issuer->text() : "", to_text(*subject)});
  }
  const auto& request = *call.request;
  const auto among = [](const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::any_of(names, [&](auto& one) { return equal_ignoring_case(one, name); });
  };
  const auto identity = headers_where(
      request, [&](std::string_view name) { return among(call.policy->identity_headers, name); });
  if (!identity.empty()) return 'i' + identity;

  // A signature may differ in each attempt, and cookies often do.
  std::vector<std::string> unstable{"Cookie"};
  bool is_signed = false;
  for (const auto& method : auth.any) {
    if (!method->signs_body()) continue;
    for (auto& name : method->credential_names()) {
      is_signed |= request.headers.find(name).has_value();
      unstable.push_back(std::move(name));
    }
  }
  const auto credentials = headers_where(request, [&](std::string_view name) {
    return call.policy->credentials.contains(name) && !among(unstable, name);
  });
  const auto certificate = request.tls ? request.tls->subject : std::string{};
  if (is_signed || !credentials.empty() || !certificate.empty()) {
    return 'c' + credentials + certificate;
  }
  if (const auto cookies = request.headers.find("Cookie")) return concatenate({"o", *cookies});
  return 'a' + request.remote_ip;
}

/// Identifies a route by what it matches, which is the same in every replica.
std::string matchers_of(const plugin::route_match& route) {
  std::string headers;
  for (const auto& [name, text] : route.required_headers) {
    headers += concatenate({ascii_lower(name), ":", text, "\n"});
  }
  const auto host = route.hosts.empty() ? std::string_view{} : route.hosts.front();
  return hash_of_parts({host, route.path.text(), headers});
}

/// Whether the response says that nothing was done, and that the caller should try again.
bool invites_retry(const http_response& response, const plugin::guard_check& check) {
  return response.status == 429 || response.status == 503 ||
         (check.unreachable && response.status >= 500);
}

}  // namespace

void idempotency_policy::describe(config::spec<idempotency_policy>& spec) {
  using self = idempotency_policy;
  spec.field("cache", &self::cache_, "A label in `cache_resources`, for keys and their responses.")
      .required();
  spec.field("ttl", &self::ttl_, "How long a response is kept.")
      .min(duration{std::chrono::milliseconds{1}});
  spec.field("required", &self::required_, "Answers 400 to a request without a key.");
  spec.field("scope", &self::scope_,
             "A query that says who the caller is. The default is the caller's identity or "
             "credentials, or else its address.");
  spec.field("max_response", &self::max_response_,
             "A larger response is not kept, and a repeat of its request gets 410.")
      .bytes();
  spec.require("scope", "cannot read the body",
               [](const self& s) { return !s.scope_.reads_body(); });
}

std::optional<http_response> idempotency_policy::check_key(plugin::guard_check& check) const {
  const auto& call = *check.call;
  const auto& request = *call.request;
  const auto& method = request.method;
  const bool safe = method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
  // The bodies of a gRPC call or an upgrade may never end.
  if (safe || request.grpc || request.upgrade) return std::nullopt;
  if (!required_ && !request.headers.find(idempotency_header)) return std::nullopt;

  const auto written = single_value(request.headers, idempotency_header);
  if (!written) return net::problem(400, written.error().summary, call.id);
  if (const auto key = unquoted(*written); key.empty() || key.size() > max_key_length) {
    return net::problem(400, "an Idempotency-Key has 1 to 255 characters", call.id);
  }
  check.needs_recall = true;
  return std::nullopt;
}

std::string idempotency_policy::item_key(const plugin::guard_check& check,
                                         const plugin::http_route& route,
                                         const auth_methods& auth) const {
  std::string caller;
  if (!scope_.empty()) {
    const message head{std::string{}, metadata{check.call}};
    const auto named = scope_.query({&head, 1}, 0);
    const auto text = named && !named->is_null() ? to_text(*named) : std::string{};
    if (!text.empty()) caller = 'q' + text;
  }
  if (caller.empty()) caller = caller_of(*check.call, auth);
  const auto key = check.call->request->headers.find(idempotency_header).value_or("");
  return "idempotency:" + hash_of_parts({matchers_of(route), caller, unquoted(key)});
}

future<std::optional<http_response>> idempotency_policy::recall(plugin::guard_check& check,
                                                                const payload& body,
                                                                const plugin::http_route& route,
                                                                const auth_methods& auth) const {
  const auto& request = *check.call->request;
  auto& loop = check.input.loop;
  const auto own = std::make_shared<claim>();
  own->holder.from = sender::caller;
  own->holder.deadline = from_now(route.timeout);
  own->item.key = item_key(check, route, auth);
  own->item.ttl = ttl_;
  own->item.content = co_await compute(loop, body.bytes.size() > small_body_bytes, [&] {
    // Behind a wildcard, each host may be another tenant's.
    const auto host = route.hosts.empty() ? "" : request.headers.find("Host").value_or("");
    const crypto::fingerprint content{body.bytes};
    const auto hash = hash_of_parts({request.method, host, request.target, content.bytes()});
    return concatenate({item_heading, hash});
  });

  auto reserving = cache_->reserve({&own->item, 1}, {.waits = false}, own->holder, loop);
  const auto first = co_await reserving;
  if (!first) co_return net::failure_reply(503, first.error(), *check.call, check.input);
  if (!first->front()) co_return co_await answer_repeat(*own, check);
  check.remember = [this, own, &check, timeout = route.timeout](http_response response) {
    return remember(own, std::move(response), check, timeout);
  };
  co_return std::nullopt;
}

future<http_response> idempotency_policy::answer_repeat(claim& repeat,
                                                        const plugin::guard_check& check) const {
  const auto& call = *check.call;
  plugin::cache_item known{.key = repeat.item.key};
  auto reading =
      cache_->apply(plugin::cache_action::get, {&known, 1}, repeat.holder, check.input.loop);
  const auto read = co_await reading;
  if (!read) co_return net::failure_reply(503, read.error(), call, check.input);

  std::string_view stored = known.content;
  // A lease that was taken again after an outage has no content.
  if (!stored.empty() && !stored.starts_with(item_heading)) {
    const error unknown{fault::unavailable,
                        "the cache's item for an Idempotency-Key is in an unknown format"};
    co_return net::failure_reply(503, unknown, call, check.input);
  }
  const auto& same_request = repeat.item.content;
  if (!stored.empty() && take_front(stored, same_request.size()) != same_request) {
    co_return net::problem(422, "this Idempotency-Key was used for another request", call.id);
  }
  if (stored.empty()) {
    auto busy = net::problem(409, "a request with this Idempotency-Key is in progress", call.id);
    busy.headers.add_trusted("Retry-After", "1");
    co_return busy;
  }
  auto response = decode_answer(stored, call);
  if (!response) co_return net::failure_reply(503, response.error(), call, check.input);
  response_stage::decode_unless_accepted(*response, call.request->headers);
  response->headers.set("Idempotent-Replayed", "true");
  co_return std::move(*response);
}

future<http_response> idempotency_policy::remember(std::shared_ptr<claim> first,
                                                   http_response response,
                                                   const plugin::guard_check& check,
                                                   duration timeout) const {
  const auto& call = *check.call;
  auto& loop = check.input.loop;
  if (invites_retry(response, check)) {
    auto releasing = first->holder.state().completion.run(false, loop);
    co_await releasing;
    co_return response;
  }
  if (response.body && response.body->stream) {
    auto collecting = collect_answer(response.body, call, loop, from_now(timeout));
    auto whole = co_await collecting;
    if (whole) {
      response.body = std::move(*whole);
    } else {
      response = net::failure_reply(whole.error(), call, check.input);
    }
  }
  if (response.body && response.body->bytes.size() > max_response_) {
    first->item.content += encode_answer(net::problem(
        410, "this request has been answered, but the response was too large to keep", call.id));
  } else {
    first->item.content += encode_answer(response);
  }
  first->holder.deadline = call.deadline.load();
  auto storing = cache_->apply(plugin::cache_action::set, {&first->item, 1}, first->holder, loop);
  const auto stored = co_await storing;
  if (!stored) {
    check.input.log(log::level::error, "cannot keep a response, so a repeat will run again", &call,
                    {{"error", stored.error().summary}});
  }
  co_return response;
}

}  // namespace eddy::guards
