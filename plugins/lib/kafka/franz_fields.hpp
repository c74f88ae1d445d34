#pragma once

#include "core/plugin/plan.hpp"
#include "plugins/lib/kafka/record_input.hpp"
#include "plugins/lib/kafka/record_output.hpp"

/// The fields that `kafka_franz` and `redpanda` share. Bento and Redpanda Connect build both on the
/// franz-go client, whose names and defaults differ from those of `kafka`.
namespace eddy::kafka {

/// One item of the `sasl` list.
struct franz_sasl : sasl_mechanism {
  static void describe(config::spec<franz_sasl>& spec);
};

/// Adds the fields of the connection to `record_input` or `record_output`.
template <class Component>
struct franz_client : Component {
  std::vector<franz_sasl> mechanisms;

  static void describe(config::spec<franz_client>& spec) {
    using self = franz_client;
    spec.field("seed_brokers", &self::addresses,
               "Brokers as `host:port`. An item may list several.")
        .required()
        .not_empty();
    spec.field("client_id", &self::client_id,
               "The client ID, which brokers use in logs and quotas.");
    spec.field("rack_id", &self::rack_id, "This client's rack.");
    spec.field("tls", &self::tls, "Connects with TLS.");
    spec.field("sasl", &self::mechanisms, "Authenticates to the brokers with SASL.");
    spec.template include<Component>();
    spec.unsupported({"metadata_max_age"});
    spec.check("seed_brokers", &self::check_addresses);
    spec.check("tls", [](const self& s) { return s.tls.check_pem(); });
    spec.warn("sasl", "only the first mechanism is tried",
              [](const self& k) { return k.mechanisms.size() < 2; });
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    if (!mechanisms.empty()) this->sasl = {mechanisms.front()};
  }
};

struct franz_input : franz_client<record_input> {
  /// Overrides `start_from_oldest`.
  std::optional<std::string> start_offset;

  franz_input() { commit_period = std::chrono::seconds{5}; }

  static void describe(config::spec<franz_input>& spec);
  void post_parse(const plugin::parse_state& whole);
};

struct franz_output : franz_client<record_output> {
  http::key_filter selected_keys;

  franz_output();

  static void describe(config::spec<franz_output>& spec);
  void post_parse(const plugin::parse_state& whole);
};

}  // namespace eddy::kafka
