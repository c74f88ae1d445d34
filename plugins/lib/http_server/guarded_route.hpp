#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/rate_limit.hpp"
#include "plugins/lib/http_server/auth.hpp"
#include "plugins/lib/http_server/cors.hpp"
#include "plugins/lib/http_server/failure_limiter.hpp"

namespace eddy::guards {

/// Who may call a route, how often, and from which sites.
struct guard_settings {
  auth_ref auth;
  plugin::rate_limit_ref rate_limit;
  cors_policy cors;
  named_values response_headers;

  static void describe(config::spec<guard_settings>& spec);
};

/// The base of an HTTP input that has those settings.
///
/// A request counts against the rate limit only once it has proved who sent it, so that strangers
/// cannot use up the allowance of those with credentials.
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
  /// A refusal of a caller who has passed `auth`.
  virtual std::optional<http_response> admit(const exchange& call) const;

  /// For the log.
  std::string pipeline_name;

 private:
  /// Counts and logs what `auth` has decided. Returns the refusal, if there is one.
  std::optional<http_response> record_login(const std::optional<denial>& denied,
                                            const exchange& call) const;

  std::shared_ptr<failure_limiter> failures_ = std::make_shared<failure_limiter>();
};

}  // namespace eddy::guards
