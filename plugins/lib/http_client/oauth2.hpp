#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/async/semaphore.hpp"
#include "core/base/error.hpp"
#include "core/base/lazy.hpp"
#include "core/config/spec.hpp"

namespace eddy::net {
class http_pool;
}  // namespace eddy::net

namespace eddy::http {

/// The `oauth2` field.
struct oauth2_settings {
  bool enabled = false;
  std::string client_key;
  std::string client_secret;
  std::string token_url;
  std::vector<std::string> scopes;
  std::vector<std::pair<std::string, config::node>> endpoint_params;

  static void describe(config::spec<oauth2_settings>& spec);
};

/// Fetches and caches an access token by the client credentials grant (RFC 6749, 4.4). All shards
/// share it.
class token_source {
 public:
  /// Returns the value for the Authorization header. If no token is cached, one call fetches it
  /// while the others wait.
  future<result<std::string>> authorization(const oauth2_settings& settings, net::http_pool& pool,
                                            scheduler& loop, instant deadline);

  /// Drops a token that a service has rejected, unless it has already been replaced.
  void invalidate(std::string_view authorization);

  struct token {
    result<std::string> authorization;
    instant fresh_until;
  };

  /// Asks for a new token, for a user that keeps it itself.
  future<token> fetch(const oauth2_settings& settings, net::http_pool& pool, scheduler& loop,
                      instant deadline);

 private:
  struct token_cache {
    std::mutex mutex;
    token current;
    semaphore fetching{1, 100'000};
  };

  /// Returns the cached token or failure, or nothing if it has expired.
  std::optional<result<std::string>> cached();

  token_cache& cache() const {
    return cache_.get([] { return token_cache{}; });
  }

  /// Every HTTP client has a token source, and few use it.
  lazy<token_cache> cache_;
  /// Some servers want the client secret in a header and others in the form. `fetch` tries both,
  /// and remembers the last way that it tried.
  bool secret_in_form_ = false;
};

}  // namespace eddy::http
