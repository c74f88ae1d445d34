#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/config/spec.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/http_route.hpp"
#include "plugins/lib/fields/key_query.hpp"
#include "plugins/lib/http_server/auth.hpp"

namespace eddy::guards {

/// The `idempotency` of a route, which follows the IETF's Idempotency-Key draft.
///
/// A key's item is the format's version, the hash of its request, and the response, once there is
/// one. Until then the item is only reserved, so a crash frees the key.
class idempotency_policy {
 public:
  /// Checks the request's key, and sets `check.needs_recall` if it has one. Returns any rejection.
  std::optional<http_response> check_key(plugin::guard_check& check) const;

  /// Returns the response to a repeat. For the first request with its key, sets `check.remember`.
  future<std::optional<http_response>> recall(plugin::guard_check& check, const payload& body,
                                              const plugin::http_route& route,
                                              const auth_methods& auth) const;

  static void describe(config::spec<idempotency_policy>& spec);

 private:
  /// A key that a request in flight has reserved.
  struct claim {
    plugin::cache_item item;
    /// The request's own exchange completes before its response is made, and would store the key.
    exchange holder;
  };

  std::string item_key(const plugin::guard_check& check, const plugin::http_route& route,
                       const auth_methods& auth) const;
  future<http_response> answer_repeat(claim& repeat, const plugin::guard_check& check) const;
  future<http_response> remember(std::shared_ptr<claim> first, http_response response,
                                 const plugin::guard_check& check, duration timeout) const;

  plugin::cache_ref cache_;
  duration ttl_ = std::chrono::hours{24};
  bool required_ = false;
  fields::key_query scope_;
  std::size_t max_response_ = std::size_t{1} << 20U;
};

}  // namespace eddy::guards
