#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/http/http_request.hpp"
#include "plugins/lib/fields/tls_settings.hpp"
#include "plugins/lib/kafka/oauth_bearer.hpp"

namespace eddy::kafka {

/// The SASL fields that have the same names in every Kafka component.
struct sasl_mechanism : bearer_settings {
  std::string mechanism = "none";
  std::string user;
  std::string password;

  static void describe(config::spec<sasl_mechanism>& spec);
};

/// The `sasl` field of the `kafka` input and output.
struct sasl_settings : sasl_mechanism {
  static void describe(config::spec<sasl_settings>& spec);
};

/// Formats a duration as a librdkafka property: whole milliseconds, rounded up.
std::string milliseconds(duration span);

/// The fields that say how a Kafka input or output connects to its cluster.
struct connection_fields {
  std::vector<std::string> addresses;
  std::string client_id = "bento";
  std::string rack_id;
  std::optional<std::string> target_version;
  fields::tls_settings tls;
  sasl_settings sasl;

  /// Returns the librdkafka properties. Throws std::runtime_error if a TLS file cannot be read.
  named_values properties() const;

  std::optional<std::string> check_addresses() const;

  static void describe(config::spec<connection_fields>& spec);
};

}  // namespace eddy::kafka
