#include "plugins/lib/http_client/client_settings.hpp"

#include "plugins/lib/fields/headers.hpp"

namespace eddy::http {
namespace {

using self = client_settings;
constexpr duration shortest = std::chrono::milliseconds{1};

void describe_request(config::spec<self>& spec) {
  spec.field("url", &self::url,
             "Each interpolated value is [escaped](gateway.md#urls) for its position in the URL.")
      .required();
  spec.field("verb", &self::verb,
             "The HTTP method. Unset, it is POST, or the caller's method with `forward_request`, "
             "or GET for an input.");
  spec.field("headers", &self::headers,
             "Headers to send. Each replaces any other of the same name.");
  spec.field("metadata", &self::metadata, "Metadata to send as headers.");
  spec.field("payload", &self::payload, "A body to send instead of the message's.");
  spec.field("multipart", &self::parts, "The parts of a form, which is sent in place of the body.");
  spec.field("batch_as_multipart", &self::batch_as_multipart, "Sends a batch as one request.");
  spec.field("extract_headers", &self::extract_headers,
             "Response headers to keep as [metadata](metadata.md#headers-of-an-answer), by their "
             "lower-case names. Prefixes and patterns match in any letter case.");
  spec.field("follow_redirects", &self::follow_redirects,
             "Where [redirects](gateway.md#redirects) may lead. Unset, it is `same_host`, and "
             "`none` for a response that is proxied. `true` is `any`, and `false` is `none`.")
      .options({{"same_host", redirect_scope::same_host},
                {"any", redirect_scope::any},
                {"none", redirect_scope::none},
                {"true", redirect_scope::any},
                {"false", redirect_scope::none}});
  spec.require("verb", "expected a method such as POST", [](const self& s) {
    return !s.verb || is_token(s.verb->constant().value_or("POST"));
  });
  spec.require("multipart", "both this and payload replace the body; give one", [](const self& s) {
    return s.parts.empty() || !s.payload || s.payload->constant() == "";
  });
  spec.check("headers", [](const self& s) { return fields::check_header_names(s.headers); });

  spec.field("forward_request", &self::forward_request,
             "Sends the caller's method, path, query and headers. See [gateway](gateway.md).");
  spec.field("strip_prefix", &self::strip_prefix, "Removed from the front of a forwarded path.");
  spec.field("path", &self::path,
             "Replaces a forwarded path. The caller's query is kept, after any that this has.");
  spec.require(
      "path", "needs forward_request: true, and leaves nothing for strip_prefix to do",
      [](const self& s) { return !s.path || (s.forward_request && s.strip_prefix.empty()); });
  spec.field("trusted_proxies", &self::trusted_proxies,
             "Callers whose X-Forwarded-* and Forwarded headers are trusted.");
  spec.require(
      "strip_prefix", "must start with /, and needs forward_request: true", [](const self& s) {
        return s.strip_prefix.empty() || (s.forward_request && s.strip_prefix.starts_with('/'));
      });
  spec.require("trusted_proxies", "needs forward_request: true",
               [](const self& s) { return s.trusted_proxies.empty() || s.forward_request; });
}

void describe_upstreams(config::spec<self>& spec) {
  spec.field("upstreams", &self::upstreams,
             "Servers to call instead of the URL's host. Each call goes to the server with the "
             "fewest calls in flight.");
  spec.field("upstream", &self::group,
             "The name of an [upstream](upstreams.md), to call instead of the URL's host.");
  spec.include<connection_settings>();
  spec.require("upstream",
               "has its own servers, health_check, ejection, hash_on, idle_timeout, dns_servers "
               "and tls; set them under upstreams",
               [](const self& s) { return !s.group || (s.upstreams.empty() && s.is_default()); });
  spec.field("max_in_flight", &self::max_in_flight,
             "The limit on concurrent calls, and so on connections in use, across all shards. "
             "Unset, it is 16384, or 1 for an input whose order must be kept.")
      .min(1)
      .max(1'000'000);
  spec.field("max_queued", &self::max_queued,
             "How many calls may wait when `max_in_flight` is reached. Further calls get 503.")
      .max(1'000'000);
  spec.field("rate_limit", &self::rate_limit, "The label of a rate limit that calls wait for.");
  spec.require(
      "health_check", "needs upstreams, or a URL whose host is not interpolated",
      [](const self& s) { return !s.checks || !s.servers().empty() || s.url.fixed_origin(); });
}

void describe_retries(config::spec<self>& spec) {
  spec.field("timeout", &self::timeout,
             "The timeout of each attempt. Unset, it is the rest of the caller's timeout, or 5s if "
             "there is no caller.")
      .min(shortest);
  spec.field("connect_timeout", &self::connect_timeout,
             "The timeout for connecting. It applies only while another of the `upstreams` is left "
             "to try.")
      .min(shortest);
  spec.field("retries", &self::retries,
             "Attempts after the first. Setting it allows a POST to be sent twice; see "
             "[retries](delivery.md#retries).");
  spec.field("retry_period", &self::retry_period,
             "The delay between attempts. Unset, it is 1s, or 100ms after a failure to connect if "
             "`retries` is unset too.");
  spec.field("max_retry_backoff", &self::max_retry_backoff,
             "The longest delay for `backoff_on`, and the longest `Retry-After` that is honoured.");
  spec.field("backoff_on", &self::backoff_on,
             "Statuses that are retried with a delay that doubles. Unset, it is 429.")
      .min(100)
      .max(999);
  spec.field("drop_on", &self::drop_on, "Statuses that fail permanently. They are never retried.")
      .min(100)
      .max(999);
  spec.field("successful_on", &self::successful_on,
             "Statuses that count as delivered, in addition to 2xx.")
      .min(100)
      .max(999);
}

}  // namespace

void basic_auth_settings::describe(config::spec<basic_auth_settings>& spec) {
  spec.field("enabled", &basic_auth_settings::enabled,
             "Sends these credentials with each request.");
  spec.field("username", &basic_auth_settings::username, "The user's name.");
  spec.field("password", &basic_auth_settings::password, "The user's password.");
  spec.warn("", "these settings have no effect; add enabled: true",
            [](const basic_auth_settings& b) { return b.enabled || b.username.empty(); });
}

void client_settings::describe(config::spec<client_settings>& spec) {
  describe_request(spec);
  describe_upstreams(spec);
  describe_retries(spec);
  spec.field("basic_auth", &self::basic_auth, "HTTP Basic authentication.");
  spec.field("oauth2", &self::oauth2, "OAuth 2 with client credentials.");
  spec.require("oauth2", "both this and basic_auth set Authorization; enable one",
               [](const self& s) { return !s.oauth2.enabled || !s.basic_auth.enabled; });
  spec.require("oauth2", "needs a client of its own; list the servers in upstreams",
               [](const self& s) { return !s.oauth2.enabled || !s.group; });
  spec.field("jwt", &self::jwt, "A token that eddy signs.");
  spec.require(
      "jwt", "this, basic_auth and oauth2 all set Authorization; enable one",
      [](const self& s) { return !s.jwt.enabled || (!s.oauth2.enabled && !s.basic_auth.enabled); });
  spec.field("sign", &self::sign, "Signs each request as a [webhook](guards.md#signing-webhooks).");
  spec.field("dump_request_log_level", &self::dump,
             "Logs each attempt at this level, with 4 KiB of each body and without credentials.");
  spec.unsupported({"oauth", "digest_auth", "negotiate", "proxy_url", "transport"});
}

std::vector<net::origin> client_settings::server_origins() const {
  std::vector<net::origin> all;
  for (const auto& one : servers()) all.push_back(one.url);
  return all;
}

bool client_settings::reads_body() const {
  return url.reads_body() || (verb && verb->reads_body()) || (path && path->reads_body()) ||
         connection().hash_on.reads_body() || fields::reads_body(headers) ||
         (payload && payload->reads_body()) ||
         std::ranges::any_of(parts, &explicit_part::reads_body);
}

}  // namespace eddy::http
