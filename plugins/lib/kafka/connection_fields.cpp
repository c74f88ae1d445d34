#include "plugins/lib/kafka/connection_fields.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "net/socket/address.hpp"

namespace eddy::kafka {

std::string milliseconds(duration span) {
  return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(span).count());
}

void sasl_mechanism::describe(config::spec<sasl_mechanism>& spec) {
  using self = sasl_mechanism;
  spec.field("mechanism", &self::mechanism,
             "The SASL mechanism. Use PLAIN and OAUTHBEARER only with TLS.")
      .options({"none", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"});
  spec.field("password", &self::password, "The user's password.");
  spec.field("oauth2", &self::oauth2, "Fetches and renews the token for OAUTHBEARER.");
  spec.field("extensions", &self::extensions, "Sent with the token, as some services require.");
  spec.unsupported({"aws"});
  spec.require("", "give a mechanism together with a user and a password", [](const self& s) {
    if (s.mechanism == "none" || s.mechanism == "OAUTHBEARER") return s.user.empty();
    return !s.user.empty() && !s.password.empty();
  });
  spec.require("", "OAUTHBEARER goes together with either a token or oauth2", [](const self& s) {
    const bool has_token = !s.token.empty();
    return s.mechanism == "OAUTHBEARER" ? has_token != s.oauth2.enabled
                                        : !has_token && !s.oauth2.enabled;
  });
}

void sasl_settings::describe(config::spec<sasl_settings>& spec) {
  spec.include<sasl_mechanism>();
  spec.field("user", &sasl_settings::user, "The user's name.");
  spec.field("access_token", &sasl_settings::token, "A fixed token for OAUTHBEARER.");
  spec.unsupported({"token_cache", "token_key"});
}

void connection_fields::describe(config::spec<connection_fields>& spec) {
  using self = connection_fields;
  spec.field("addresses", &self::addresses, "Brokers as `host:port`. An item may list several.")
      .required()
      .not_empty();
  spec.field("client_id", &self::client_id, "The client ID, which brokers use in logs and quotas.");
  spec.field("rack_id", &self::rack_id, "This client's rack.");
  spec.field("target_version", &self::target_version, "Not needed: versions are negotiated.");
  spec.field("tls", &self::tls, "Connects with TLS.");
  spec.field("sasl", &self::sasl, "Authenticates to the brokers with SASL.");
  spec.check("addresses", &self::check_addresses);
  spec.check("tls", [](const self& s) { return s.tls.check_pem(); });
}

std::optional<std::string> connection_fields::check_addresses() const {
  for (const auto& item : addresses) {
    const auto brokers = split_list(item, ',');
    const auto well_formed = [](auto broker) { return net::parse_host_port(broker).has_value(); };
    if (brokers.empty() || !std::ranges::all_of(brokers, well_formed)) {
      return "write each broker as host:port, such as localhost:9092";
    }
  }
  return std::nullopt;
}

named_values connection_fields::properties() const {
  const bool uses_sasl = sasl.mechanism != "none";
  named_values all{{"bootstrap.servers", fmt::to_string(fmt::join(addresses, ","))},
                   {"client.id", client_id},
                   {"client.rack", rack_id},
                   {"security.protocol", fmt::format("{}{}", uses_sasl ? "sasl_" : "",
                                                     tls.enabled ? "ssl" : "plaintext")},
                   {"socket.nagle.disable", "true"},
                   {"socket.keepalive.enable", "true"},
                   // A request to a frozen broker is then sent again, to its successor.
                   {"socket.timeout.ms", "10000"},
                   // Stay connected to every broker, so that an outage shows even while idle.
                   {"enable.sparse.connections", "false"},
                   {"reconnect.backoff.ms", "20"},
                   {"reconnect.backoff.max.ms", "500"},
                   {"log.connection.close", "false"}};
  if (uses_sasl) all.emplace_back("sasl.mechanisms", sasl.mechanism);
  if (sasl.mechanism == "OAUTHBEARER") {
    all.emplace_back(bearer_property, sasl.encode());
  } else if (uses_sasl) {
    all.insert(all.end(), {{"sasl.username", sasl.user}, {"sasl.password", sasl.password}});
  }
  if (!tls.enabled) return all;

  const auto material = tls.load();
  all.emplace_back("enable.ssl.certificate.verification", material.verify ? "true" : "false");
  all.emplace_back("ssl.endpoint.identification.algorithm", material.verify ? "https" : "none");
  if (!material.roots.empty()) all.emplace_back("ssl.ca.pem", material.roots);
  for (const auto& own : material.identities) {
    all.insert(all.end(), {{"ssl.certificate.pem", own.chain},
                           {"ssl.key.pem", own.key},
                           {"ssl.key.password", own.password}});
  }
  return all;
}

}  // namespace eddy::kafka
