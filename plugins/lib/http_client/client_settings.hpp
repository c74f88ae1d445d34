#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/plugin/rate_limit.hpp"
#include "plugins/lib/fields/interpolated.hpp"
#include "plugins/lib/fields/tls_settings.hpp"
#include "plugins/lib/http_client/call_dump.hpp"
#include "plugins/lib/http_client/explicit_parts.hpp"
#include "plugins/lib/http_client/forwarding.hpp"
#include "plugins/lib/http_client/jwt_settings.hpp"
#include "plugins/lib/http_client/key_filter.hpp"
#include "plugins/lib/http_client/oauth2.hpp"
#include "plugins/lib/http_client/redirect.hpp"
#include "plugins/lib/http_client/upstream_group.hpp"
#include "plugins/lib/http_client/url_template.hpp"
#include "plugins/lib/http_client/webhook_signer.hpp"

namespace eddy::http {

struct basic_auth_settings {
  bool enabled = false;
  std::string username;
  std::string password;

  static void describe(config::spec<basic_auth_settings>& spec);
};

/// The config fields of every component that calls an HTTP service.
struct client_settings : connection_settings {
  url_template url;
  std::optional<bloblang::interpolation> verb;
  fields::interpolated_map headers;
  key_filter metadata;
  std::optional<bloblang::interpolation> payload;
  std::vector<explicit_part> parts;
  bool batch_as_multipart = false;
  key_filter extract_headers;
  std::optional<redirect_scope> follow_redirects;

  bool forward_request = false;
  std::string strip_prefix;
  std::optional<path_template> path;
  std::vector<address_range> trusted_proxies;

  std::vector<server_entry> upstreams;
  upstream_ref group;
  /// Whether another client opens `group` when the pipeline starts.
  bool joins_open_group = false;
  std::optional<std::size_t> max_in_flight;
  std::size_t max_queued = 1024;
  plugin::rate_limit_ref rate_limit;

  std::optional<duration> timeout;
  duration connect_timeout = std::chrono::seconds{2};
  std::optional<std::uint32_t> retries;
  std::optional<duration> retry_period;
  duration max_retry_backoff = std::chrono::minutes{5};
  std::optional<std::vector<unsigned>> backoff_on;
  std::vector<unsigned> drop_on;
  std::vector<unsigned> successful_on;

  basic_auth_settings basic_auth;
  oauth2_settings oauth2;
  jwt_settings jwt;
  std::shared_ptr<const webhook_signer> sign;
  call_dump dump;

  static void describe(config::spec<client_settings>& spec);

  /// The settings of the named `upstream`, or else the client's own.
  const connection_settings& connection() const {
    if (group) return group->settings;
    return *this;
  }

  /// The servers that replace the URL's host. Empty if there are none.
  const std::vector<server_entry>& servers() const {
    return group ? group->settings.servers : upstreams;
  }

  std::vector<net::origin> server_origins() const;

  /// Whether building a request reads the message's body.
  bool reads_body() const;

  /// The delay between attempts.
  duration retry_delay() const { return retry_period.value_or(std::chrono::seconds{1}); }

  /// The delay after an attempt that could not connect. It is short by default, because a caller
  /// waits and the attempt cost the server nothing.
  duration reconnect_delay() const {
    return retries || retry_period ? retry_delay() : std::chrono::milliseconds{100};
  }
};

}  // namespace eddy::http
