#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "net/http/http_pool.hpp"
#include "plugins/lib/fields/key_query.hpp"
#include "plugins/lib/fields/tls_settings.hpp"
#include "plugins/lib/http_client/upstream_set.hpp"

namespace eddy::http {

/// How a client reaches its servers. A named upstream has these fields, and so has each client.
struct connection_settings {
  std::shared_ptr<const health_check> checks;
  ejection_policy ejection;
  fields::key_query hash_on;
  duration idle_timeout = net::http_pool::default_idle_timeout;
  std::vector<std::string> dns_servers;
  fields::tls_settings tls;
  bool disable_http2 = false;

  static void describe(config::spec<connection_settings>& spec);

  /// Whether the config has set none of the fields.
  bool is_default() const;
};

struct upstream_settings : connection_settings {
  std::vector<server_entry> servers;

  static void describe(config::spec<upstream_settings>& spec);
};

/// Some servers, with their health and a connection pool for each shard. Several clients may share
/// one group. Safe from any shard.
class upstream_group {
 public:
  /// What one shard uses. Its clients keep it alive, so it ends on that shard.
  struct on_shard {
    std::shared_ptr<net::http_pool> pool;
    std::shared_ptr<upstream_set> servers;
  };

  /// `owner` names the group in logs and metrics. If its path is empty, the first client does.
  upstream_group(upstream_settings chosen, plugin::identity owner, bool needs_tls);

  /// The first call starts the health checks. Throws std::runtime_error if the TLS settings are
  /// unusable.
  on_shard open(const plugin::host& here);

  const upstream_settings settings;
  /// Whether each address of a server's name counts as a server.
  bool expands_names = false;
  /// Set while the config is read, once a route's proxy uses this group.
  bool has_proxy = false;

 private:
  plugin::identity owner_;
  bool needs_tls_;
  std::mutex mutex_;
  std::optional<net::tls_context> tls_;
  std::shared_ptr<upstream_set> servers_;
  std::map<const scheduler*, std::weak_ptr<net::http_pool>> pools_;
};

/// The `upstream` field: the name of an entry in the top-level `upstreams`. Null if unset.
using upstream_ref = std::shared_ptr<upstream_group>;

/// An entry of the top-level `upstreams`.
struct named_upstream {
  upstream_ref group;
};

/// Returns the group that all the routes of one config use for this server.
upstream_ref shared_group_for(const net::origin& server, plugin::parse_state& whole);

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::upstream_ref> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, http::upstream_ref& out, context& ctx);
};

template <>
struct eddy::config::codec<eddy::http::named_upstream> {
  static value_type type() { return codec<http::upstream_settings>::type(); }
  static bool read(const node& source, http::named_upstream& out, context& ctx);
};
