#pragma once

#include <string>

#include "core/http/http_request.hpp"
#include "plugins/lib/http_client/oauth2.hpp"

struct rd_kafka_s;

/// Gives librdkafka its tokens for SASL OAUTHBEARER.
namespace eddy::kafka {

/// librdkafka passes this property to `refresh_token`, so no object has to outlive the handle.
inline constexpr const char* bearer_property = "sasl.oauthbearer.config";

struct bearer_settings {
  /// Used unless `oauth2` is enabled.
  std::string token;
  http::oauth2_settings oauth2;
  named_values extensions;

  /// Returns the value for `bearer_property`.
  std::string encode() const;
};

/// Sets the handle's next token, or reports why there is none. librdkafka calls it on its
/// background thread, where it may block.
void refresh_token(rd_kafka_s* handle, const char* encoded, void* opaque);

}  // namespace eddy::kafka
