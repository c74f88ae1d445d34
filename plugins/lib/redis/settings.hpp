#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "net/socket/address.hpp"
#include "plugins/lib/fields/tls_settings.hpp"

namespace eddy::redis {

struct login {
  /// Empty for the default user.
  std::string user;
  std::string password;
};

/// What a `url` field says.
struct endpoints {
  /// The server, or its Sentinels.
  std::vector<net::host_port> addresses;
  bool secure = false;
  login account;
  std::uint32_t database = 0;
};

/// Reads one or more URLs, separated by commas. An error does not quote them, since they may hold a
/// password.
result<endpoints> parse_urls(std::string_view text);

/// The fields that all Redis components share.
struct client_settings {
  enum class topology : std::uint8_t { simple, cluster, failover };

  std::string url;
  topology deployment = topology::simple;
  std::string master;
  std::string sentinel_username;
  std::string sentinel_password;
  fields::tls_settings tls;
  duration timeout = std::chrono::seconds{2};

  static void describe(config::spec<client_settings>& spec);
};

}  // namespace eddy::redis
