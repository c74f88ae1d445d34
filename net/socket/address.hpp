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

/// Returns the PATH of `unix:PATH`, or nothing for any other address.
std::optional<std::string_view> unix_path(std::string_view address);

/// Returns the usual spelling of an IP address, or nothing if `text` is not one.
std::optional<std::string> canonical_ip(std::string_view text);

/// Spells the 4 or 16 bytes of an IP address. An IPv4-mapped address reads as IPv4.
std::string ip_text(std::string_view bytes);

struct socket_address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  /// Without the port. An IPv4 peer of an IPv6 socket reads as IPv4, and a Unix socket as
  /// `unix_peer`.
  std::string ip() const;
  std::uint16_t port() const;
  bool is_unix() const { return storage.ss_family == AF_UNIX; }
  /// `10.0.0.1:80`, `[::1]:80` or `unix:/run/app.sock`.
  std::string text() const;

  bool operator==(const socket_address& other) const;
};

/// Fails if the path is empty, or too long for a socket.
result<socket_address> unix_socket_address(std::string_view path);

/// Resolves an address to listen on. It blocks, unless `numeric_only` is set. An empty host means
/// every local address.
result<std::vector<socket_address>> look_up(const host_port& name, bool numeric_only = false);

}  // namespace eddy::net
