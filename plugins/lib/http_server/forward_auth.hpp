#pragma once

#include "core/config/spec.hpp"
#include "plugins/lib/fields/tls_settings.hpp"
#include "plugins/lib/http_server/auth.hpp"

namespace eddy::guards {

/// The `auth.forward` field: a service decides about each request.
struct forward_settings {
  std::string url;
  std::vector<std::string> copy_headers;
  duration timeout = std::chrono::seconds{5};
  fields::tls_settings tls;

  static void describe(config::spec<forward_settings>& spec);
};

/// Throws std::runtime_error if the TLS settings are unusable.
std::shared_ptr<authenticator> make_authenticator(const forward_settings& settings);

}  // namespace eddy::guards
