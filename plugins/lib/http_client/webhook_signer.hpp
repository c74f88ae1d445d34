#pragma once

#include <optional>
#include <string>

#include "core/config/spec.hpp"
#include "core/crypto/hashing.hpp"
#include "core/message/exchange.hpp"
#include "net/http/http_pool.hpp"

namespace eddy::http {

/// A secret that is written as `whsec_BASE64`, decoded when the config is read.
struct webhook_secret {
  std::optional<crypto::mac_key> key;
};

/// The `sign` field: signs requests by the Standard Webhooks specification.
struct webhook_signer {
  std::string scheme = "standard_webhooks";
  webhook_secret secret;

  static void describe(config::spec<webhook_signer>& spec);

  /// Sets the three `webhook-` headers for one attempt. The body must be in memory.
  void sign(net::upstream_request& request, const exchange& origin) const;
};

/// Returns the key that a secret such as `whsec_BASE64` stands for, or nothing if it is not one.
std::optional<std::string> standard_webhooks_key(std::string_view secret);

inline constexpr const char* standard_webhooks_secret_expected =
    "expected whsec_ and then the key in base64";

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::webhook_secret> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, http::webhook_secret& out, context& ctx);
};
