#pragma once

#include <memory>
#include <optional>
#include <string>

#include "net/socket/connector.hpp"
#include "plugins/lib/redis/connection.hpp"
#include "plugins/lib/redis/settings.hpp"

namespace eddy::redis {

/// Where a component's Redis is, and how to log in.
struct target {
  endpoints servers;
  /// The master's name, if `servers` are Sentinels.
  std::string master;
  login sentinel_account;
  std::optional<net::tls_context> tls;
  duration timeout{};
};

/// Opens connections on one shard: finds the master, logs in and selects the database.
class dialer {
 public:
  using opened = result<std::shared_ptr<connection>>;

  /// `to` must outlive the dialer.
  dialer(scheduler& loop, const target& to) : to_{&to}, sockets_{loop, to.tls, {}} {}

  future<opened> dial();

 private:
  future<opened> connect(net::host_port address);
  future<opened> log_in(net::host_port address);
  future<result<net::host_port>> ask_sentinel(net::host_port address);

  const target* to_;
  net::connector sockets_;
  /// The Sentinel to ask first: the last one that named a working master.
  std::size_t sentinel_ = 0;
};

}  // namespace eddy::redis
