#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/async/semaphore.hpp"
#include "core/base/error.hpp"
#include "core/config/spec.hpp"

namespace eddy::net {
class http_pool;
}  // namespace eddy::net

namespace eddy::http {

struct oauth2_settings {
  bool enabled = false;
  std::string client_key;
  std::string client_secret;
  std::string token_url;
  std::vector<std::string> scopes;
  std::vector<std::pair<std::string, config::node>> endpoint_params;

  static void describe(config::spec<oauth2_settings>& spec);
};

/// An access token from the client credentials grant (RFC 6749, 4.4), shared by all shards.
class token_source {
 public:
  /// An Authorization value. Of the calls that find none, one fetches it and the others wait.
  future<result<std::string>> authorization(const oauth2_settings& settings, net::http_pool& pool,
                                            scheduler& loop, instant deadline);

  /// For a token that a service has turned down.
  void invalidate(std::string_view authorization);

 private:
  struct token {
    result<std::string> authorization;
    instant fresh_until;
  };

  std::optional<result<std::string>> cached();
  future<token> fetch(const oauth2_settings& settings, net::http_pool& pool, scheduler& loop,
                      instant deadline);

  std::mutex mutex_;
  token current_;
  semaphore fetching_{1, 100'000};
  /// Servers take the client's secret in a header or in the form, and do not say which.
  bool secret_in_form_ = false;
};

}  // namespace eddy::http
