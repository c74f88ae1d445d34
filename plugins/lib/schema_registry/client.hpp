#pragma once

#include <string>

#include "core/plugin/host.hpp"
#include "net/http/http_pool.hpp"
#include "plugins/lib/http_client/client_settings.hpp"
#include "plugins/lib/schema_registry/serde.hpp"

namespace eddy::schema_registry {

/// The config fields of both processors.
struct settings {
  std::string url;
  bool avro_raw_json = false;
  bool avro_nested_schemas = false;
  http::basic_auth_settings basic_auth;
  http::jwt_settings jwt;
  fields::tls_settings tls;

  static void describe(config::spec<settings>& spec);
};

/// Returns the path, below the registry's URL, of the schema with this ID.
std::string path_of_id(std::uint32_t id);
/// Returns the path of a subject's version, which is a number or `latest`.
result<std::string> path_of_version(std::string_view subject, std::string_view version);

/// Reads schemas through Confluent's REST API. Any shard may use it.
class client {
 public:
  /// Throws std::runtime_error if the TLS settings or the key of `jwt` are unusable.
  explicit client(const settings& chosen);

  /// Fetches a schema and its references. If the registry says that it has no such schema, that is
  /// `fault::invalid`. If it does not respond, the error is an `outage`.
  future<result<registered_schema>> fetch(std::string path, const plugin::host& here) const;

 private:
  struct fetching;

  future<result<value>> get(fetching& state, std::string path) const;
  future<result<void>> add_references(fetching& state, value referrer) const;

  net::url base_;
  net::tls_context tls_;
  std::string authorization_;
};

}  // namespace eddy::schema_registry
