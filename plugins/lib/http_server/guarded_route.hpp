#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/http_route.hpp"
#include "plugins/lib/http_server/auth.hpp"
#include "plugins/lib/http_server/cors.hpp"
#include "plugins/lib/http_server/failure_limiter.hpp"
#include "plugins/lib/http_server/idempotency.hpp"
#include "plugins/lib/http_server/route_limit.hpp"

namespace eddy::guards {

/// A route's guards: who may call it, how often, and from which origins.
struct guard_settings {
  auth_methods auth;
  route_limit rate_limit;
  std::optional<idempotency_policy> idempotency;
  std::vector<address_range> allow_ips;
  std::optional<std::size_t> max_body;
  cors_policy cors;
  named_values response_headers;

  static void describe(config::spec<guard_settings>& spec);
};

/// The base class of HTTP inputs that enforce `guard_settings`.
///
/// A request counts against the rate limit only after it is authenticated, so that strangers cannot
/// use up the allowance of callers with credentials.
class guarded_route : public plugin::http_route, public guard_settings {
 public:
  std::string_view guard() const override;
  std::vector<std::string> credential_names() const override;
  std::optional<http_response> preflight(const exchange& call) const override;
  std::vector<std::string> identity_headers() const override;
  std::optional<http_response> check_head(const exchange& call) const override;
  bool has_guards() const override { return auth || rate_limit || idempotency; }
  future<std::optional<http_response>> authorize(plugin::guard_check& check) const override;
  std::optional<http_response> authorize_body(plugin::guard_check& check,
                                              const payload& body) const override;
  future<std::optional<http_response>> admit(plugin::guard_check& check) const override;
  future<std::optional<http_response>> recall(plugin::guard_check& check,
                                              const payload& body) const override;
  std::optional<std::size_t> body_limit() const override { return max_body; }
  void decorate(const http_request& request, http_response& response) const override;

 protected:
  /// Call it once the fields are read.
  void finish_guards(const plugin::parse_state& whole);

 private:
  using standing = plugin::rate_limit::standing;

  future<std::optional<http_response>> admit_later(future<standing> counting,
                                                   plugin::guard_check& check) const;
  std::optional<http_response> admit_counted(const standing& counted,
                                             plugin::guard_check& check) const;
  std::optional<http_response> check_key(plugin::guard_check& check) const;

  /// Used in the log line of a failed login.
  std::string pipeline_name_;
  std::string guard_;

  /// Counts and logs the result of `auth`. Returns the rejection, if any.
  std::optional<http_response> record_login(const authenticator& method,
                                            const std::optional<denial>& denied,
                                            const exchange& call) const;

  std::shared_ptr<failure_limiter> failures_ = std::make_shared<failure_limiter>();
};

}  // namespace eddy::guards
