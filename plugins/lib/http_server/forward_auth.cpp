#include "plugins/lib/http_server/forward_auth.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "plugins/lib/http_client/forwarding.hpp"
#include "plugins/lib/http_server/identity_headers.hpp"
#include "plugins/lib/http_server/service_call.hpp"

namespace eddy::guards {
namespace {

/// Whether a header would make the service treat the question as a request for its own content.
bool concerns_content(std::string_view name) {
  const auto lower = ascii_lower(name);
  return lower.starts_with("content-") || lower.starts_with("if-") || lower == "range" ||
         lower == "expect" || lower == "host";
}

/// The caller's headers, and what eddy knows of the request. The service decides by the latter, so
/// the caller's own claims about it are left out.
header_block question_about(const exchange& call) {
  const auto& request = *call.request;
  header_block headers;
  for (const auto& [name, content] : request.headers) {
    if (is_hop_by_hop(name) || concerns_content(name) || is_forwarded_header(name) ||
        ascii_lower(name).starts_with("x-original-")) {
      continue;
    }
    headers.add_trusted(name, content);
  }
  const auto relayed = request.proxy_ip.empty() ? "" : request.headers.find("X-Forwarded-Proto");
  headers.add_trusted("X-Forwarded-Method", request.method);
  headers.add_trusted("X-Forwarded-Proto", request.tls || relayed == "https" ? "https" : "http");
  headers.add_trusted("X-Forwarded-Host", request.headers.find("Host").value_or(""));
  headers.add("X-Forwarded-Uri", request.target);
  headers.add_trusted("X-Forwarded-For", request.remote_ip);
  if (!headers.find("X-Request-Id")) headers.add_trusted("X-Request-Id", call.id.text());
  return headers;
}

class forward_auth final : public authenticator {
 public:
  explicit forward_auth(const forward_settings& settings)
      : url_{net::parse_url(settings.url).value()},
        copied_{settings.copy_headers},
        timeout_{settings.timeout} {
    if (url_.server.secure) tls_ = settings.tls.client_context();
  }

  std::vector<std::string> credential_names() const override { return {}; }
  std::vector<std::string> identity_headers() const override { return copied_; }

  future<std::optional<denial>> authenticate(plugin::guard_check& check) const override {
    const auto& here = check.input;
    auto& pool = check.shard_state[this];
    if (!pool) pool = std::make_shared<net::http_pool>(here.loop, tls_, *here.pipeline.policy);
    auto asking = get_whole(*static_cast<net::http_pool*>(pool.get()), url_,
                            question_about(*check.call), timeout_, here);
    auto answer = co_await asking;
    if (answer && answer->status < 300) {
      set_identity(copied_, answer->headers, *check.call->request);
      co_return std::nullopt;
    }
    if (answer && answer->status < 500) {
      co_return denial{.status = answer->status, .relayed = std::move(*answer)};
    }
    const auto cause =
        answer ? fmt::format("it answered {}", answer->status) : answer.error().summary;
    here.log(log::level::error, "the service of auth.forward failed", check.call.get(),
             {{"service", url_.server.text()}, {"error", cause}});
    co_return denial{.status = 503};
  }

 private:
  net::url url_;
  std::vector<std::string> copied_;
  duration timeout_;
  std::optional<net::tls_context> tls_;
};

}  // namespace

void forward_settings::describe(config::spec<forward_settings>& spec) {
  using self = forward_settings;
  spec.field("url", &self::url, "The service. It gets a GET with the caller's headers.").required();
  spec.field("copy_headers", &self::copy_headers,
             "Headers of the service's 2xx to add to the request. No caller can supply them.");
  spec.field("timeout", &self::timeout, "How long the service may take.")
      .min(duration{std::chrono::milliseconds{1}});
  spec.field("tls", &self::tls, "TLS settings for an https URL.");
  spec.require("url", "expected a URL without a user, as in http://localhost:4180/auth",
               [](const self& s) {
                 const auto parsed = net::parse_url(s.url);
                 return parsed && !parsed->userinfo;
               });
  spec.check("copy_headers", [](const self& s) { return check_identity_headers(s.copy_headers); });
}

std::shared_ptr<authenticator> make_authenticator(const forward_settings& settings) {
  return std::make_shared<forward_auth>(settings);
}

}  // namespace eddy::guards
