#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "core/async/semaphore.hpp"
#include "core/crypto/jwk.hpp"
#include "core/plugin/host.hpp"
#include "net/http/http_pool.hpp"
#include "plugins/lib/fields/tls_settings.hpp"

namespace eddy::guards {

/// The signing keys that an identity provider publishes. They are fetched for the first token, and
/// again when they are old or a token names another key. They stay in use while the provider fails.
///
/// One instance serves all shards and all routes with the same source, and outlasts a reload.
class issuer_keys : public std::enable_shared_from_this<issuer_keys> {
 public:
  struct source {
    /// If empty, the URL is discovered from `issuer`.
    std::string jwks_url;
    std::string issuer;
    fields::tls_settings tls;
  };

  /// Throws std::runtime_error if the TLS settings are unusable.
  static std::shared_ptr<issuer_keys> of(const source& wanted);
  explicit issuer_keys(const source& wanted);

  /// Returns the keys to check a token with this `kid`. Returns null if that key is unknown and the
  /// provider cannot be asked.
  future<std::shared_ptr<const crypto::jwk_set>> for_key_id(std::string_view id,
                                                            duration refresh_interval,
                                                            const exchange& call,
                                                            const plugin::host& here);

 private:
  struct state {
    /// Null until a fetch has succeeded.
    std::shared_ptr<const crypto::jwk_set> keys;
    /// When the last fetch ended, and whether it failed.
    instant fetched_at;
    bool failing = false;
  };

  state current() const;
  future<void> refresh(const plugin::host& here);
  detached refresh_in_background(semaphore::permit turn, usage_counter::reservation keeps_pipeline,
                                 plugin::host here);
  future<result<std::string>> discover(net::http_pool& pool, const plugin::host& here) const;
  future<result<crypto::jwk_set>> fetch(const plugin::host& here) const;

  source source_;
  net::tls_context tls_;
  /// Lets one fetch run at a time.
  semaphore turn_{1, 4096};
  mutable std::mutex mutex_;
  state state_;
};

}  // namespace eddy::guards
