#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/socket.h>

#include "core/base/error.hpp"

namespace eddy::net {

struct host_port {
  std::string host;  ///< An IPv6 address has no brackets.
  std::uint16_t port = 0;

  bool operator==(const host_port&) const = default;
};

/// Reads `example.com:80`, `[::1]:80` or `:80`.
std::optional<host_port> parse_host_port(std::string_view text);

struct socket_address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  /// Without the port. An IPv4 peer of an IPv6 socket reads as IPv4.
  std::string ip() const;
  std::uint16_t port() const;
};

/// Resolves an address to listen on. It blocks, unless `numeric_only` is set. An empty host means
/// every local address.
result<std::vector<socket_address>> look_up(const host_port& name, bool numeric_only = false);

}  // namespace eddy::net
