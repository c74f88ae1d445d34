#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/http_route.hpp"
#include "core/plugin/rate_limit.hpp"
#include "plugins/lib/http_server/auth.hpp"
#include "plugins/lib/http_server/cors.hpp"
#include "plugins/lib/http_server/failure_limiter.hpp"

namespace eddy::guards {

/// A route's guards: who may call it, how often, and from which origins.
struct guard_settings {
  auth_ref auth;
  plugin::rate_limit_ref rate_limit;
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
  std::optional<http_response> check_head(const exchange& call) const override;
  bool checks_body() const override;
  std::optional<http_response> check_body(const exchange& call, const payload& body) const override;
  void decorate(const http_request& request, http_response& response) const override;

 protected:
  /// Runs the checks that follow `auth`, such as the rate limit. Returns the rejection, if any.
  virtual std::optional<http_response> admit(const exchange& call) const;

  /// Used in the log line of a failed login.
  std::string pipeline_name;

 private:
  /// Counts and logs the result of `auth`. Returns the rejection, if any.
  std::optional<http_response> record_login(const std::optional<denial>& denied,
                                            const exchange& call) const;

  std::shared_ptr<failure_limiter> failures_ = std::make_shared<failure_limiter>();
};

}  // namespace eddy::guards
