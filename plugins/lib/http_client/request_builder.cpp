#include "plugins/lib/http_client/request_builder.hpp"

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/http/multipart.hpp"
#include "plugins/lib/fields/headers.hpp"

namespace eddy::http {
namespace {

result<std::shared_ptr<const payload>> body_of(const client_settings& settings,
                                               const batch& messages, std::size_t index,
                                               bool joined) {
  if (!settings.parts.empty()) return build_form(settings.parts, messages, index);
  if (settings.payload) {
    auto text = settings.payload->evaluate(messages, index);
    if (!text) return fail(std::move(text.error()));
    return make_payload(messages[index].meta, std::move(*text));
  }
  if (!joined) return messages[index].body();
  const auto& request = messages[index].meta.origin()->request;
  const bool as_sent = settings.forward_request && request;
  return multipart::join(messages,
                         as_sent ? request->headers.find("Content-Type").value_or("") : "");
}

/// Returns the headers of a request that is not forwarded. Of the caller's headers, only the trace
/// context is copied.
header_block default_headers(std::string_view method, const payload& body, const metadata& keys) {
  header_block headers;
  if (!keys.header_suppressed("User-Agent")) headers.add_trusted("User-Agent", "eddy");
  if (!body.content_type.empty()) {
    headers.add("Content-Type", body.content_type);
  } else if (method != "GET" || !body.bytes.empty() || body.stream) {
    headers.add_trusted("Content-Type", "application/octet-stream");
  }
  if (!body.content_encoding.empty()) headers.add("Content-Encoding", body.content_encoding);
  const auto& request = keys.origin()->request;
  if (!request) return headers;
  for (const auto& [name, content] : request->headers) {
    const bool traces =
        equal_ignoring_case(name, "traceparent") || equal_ignoring_case(name, "tracestate");
    if (traces && !(keys.edited() && keys.header_removed(name))) headers.add_trusted(name, content);
  }
  return headers;
}

result<void> add_configured_headers(const client_settings& settings, const batch& messages,
                                    std::size_t index, bool forwards, header_block& headers) {
  if (!settings.metadata.empty()) {
    for (const auto& entry : messages[index].meta.entries()) {
      // Forwarding has already decided about each of the caller's headers.
      if (!settings.metadata.sends(entry) || (forwards && entry.source == meta_source::header))
        continue;
      set_header(entry, headers);
    }
  }
  for (const auto& [name, pattern] : settings.headers) {
    const auto text = pattern.evaluate(messages, index);
    if (!text) return fail(text.error());
    if (!equal_ignoring_case(name, "Connection")) headers.set(name, *text);
  }
  return {};
}

/// Returns an empty string if the config names no method.
result<std::string> method_of(const client_settings& settings, const batch& messages,
                              std::size_t index) {
  if (!settings.verb) return {};
  auto method = settings.verb->evaluate(messages, index);
  if (!method || settings.verb->constant()) return method;
  // CONNECT would turn the pooled connection into a tunnel.
  if (is_token(*method) && *method != "CONNECT" && *method != "null") return method;
  return fail(fault::invalid, "the value of verb is not an HTTP method");
}

/// Returns an empty string if the call has no key. A failed query is no reason to fail the call.
std::string hash_key_of(const client_settings& settings, const batch& messages, std::size_t index) {
  const auto& query = settings.connection().hash_on;
  if (query.empty()) return {};
  const auto key = query.query(messages, index);
  return key && !key->is_null() ? to_text(*key) : std::string{};
}

/// Whether the config sets the request's `traceparent` itself, or has removed the caller's.
bool config_owns_traceparent(const client_settings& settings, const metadata& keys) {
  constexpr std::string_view name = "traceparent";
  for (const auto& field : settings.headers) {
    if (equal_ignoring_case(field.first, name)) return true;
  }
  const auto& request = keys.origin()->request;
  return keys.edited() && request && request->headers.find(name) && keys.header_removed(name);
}

}  // namespace

result<outgoing_request> build_request(const client_settings& settings, const batch& messages,
                                       std::size_t index, bool joined, bool for_processor) {
  const auto& subject = messages[index];
  const auto& origin = *subject.meta.origin();
  std::optional<net::url> expanded;
  if (!settings.url.constant()) {
    auto computed = settings.url.expand(messages, index);
    if (!computed) return fail(std::move(computed.error()));
    expanded = std::move(*computed);
  }
  const auto& url = expanded ? *expanded : *settings.url.constant();
  auto body = body_of(settings, messages, index, joined);
  if (!body) return fail(std::move(body.error()));

  auto method = method_of(settings, messages, index);
  if (!method) return fail(std::move(method.error()));
  auto request = make_recycled<net::upstream_request>();
  request->body = std::move(*body);
  const bool forwards = settings.forward_request && origin.request;
  if (forwards) {
    const auto& caller = *origin.request;
    auto headers = forwarded_headers(subject, *request->body, settings.trusted_proxies,
                                     for_processor ? &settings.extract_headers : nullptr);
    if (!headers) return fail(std::move(headers.error()));
    request->method = method->empty() ? caller.method : *method;
    auto path = settings.path ? settings.path->expand(messages, index) : std::string{};
    if (!path) return fail(std::move(path.error()));
    request->target = settings.path ? join_targets(url.target, with_query_of(caller, *path))
                                    : forwarded_target(url.target, caller, settings.strip_prefix);
    // The receiver would trust a caller's ID, and drop a later message as its repeat.
    if (settings.sign) headers->remove("webhook-id");
    request->headers = std::move(*headers);
    request->relays_trailers = true;
  } else {
    request->method = method->empty() ? "POST" : std::move(*method);
    request->target = url.target;
    request->headers = default_headers(request->method, *request->body, subject.meta);
  }

  auto& headers = request->headers;
  if (const auto& basic = settings.basic_auth; basic.enabled) {
    headers.set("Authorization", basic_authorization(basic.username + ':' + basic.password));
  } else if (url.userinfo) {
    headers.set("Authorization", basic_authorization(*url.userinfo));
  }
  if (auto added = add_configured_headers(settings, messages, index, forwards, headers); !added) {
    return fail(std::move(added.error()));
  }
  if (subject.rewritten || settings.payload) fields::correct_charset(headers, *request->body);
  if (!settings.parts.empty() || (joined && !settings.payload))
    headers.set("Content-Type", request->body->content_type);

  const bool uses_upstream_set = !settings.servers().empty() || settings.url.fixed_origin();
  return outgoing_request{uses_upstream_set ? std::nullopt : std::optional{url.server},
                          std::move(request), hash_key_of(settings, messages, index),
                          origin.trace.local && !config_owns_traceparent(settings, subject.meta)};
}

std::string basic_authorization(std::string_view user_and_password) {
  return "Basic " + base64_encode(user_and_password);
}

}  // namespace eddy::http
