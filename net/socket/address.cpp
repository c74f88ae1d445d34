#include "net/socket/address.hpp"

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <sys/un.h>

#include "core/base/number_text.hpp"
#include "core/http/address_range.hpp"

namespace eddy::net {

std::optional<host_port> parse_host_port(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":/ ") != std::string_view::npos) {
    return std::nullopt;
  }
  const auto port = number_from<std::uint16_t>(text.substr(colon + 1));
  if (!port) return std::nullopt;
  return host_port{std::string{host}, *port};
}

std::optional<std::string_view> unix_path(std::string_view address) {
  constexpr std::string_view scheme = "unix:";
  if (!address.starts_with(scheme)) return std::nullopt;
  return address.substr(scheme.size());
}

std::optional<std::string> canonical_ip(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos)
    return std::nullopt;
  const bool is_v6 = text.find(':') != std::string_view::npos;
  std::array<char, sizeof(in6_addr)> bytes{};
  if (::inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string{text}.c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  return ip_text({bytes.data(), is_v6 ? sizeof(in6_addr) : sizeof(in_addr)});
}

std::string ip_text(std::string_view bytes) {
  constexpr std::string_view mapped{"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12};
  if (bytes.starts_with(mapped)) bytes.remove_prefix(mapped.size());
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(),
              text.size());
  return text.data();
}

std::string socket_address::ip() const {
  if (is_unix()) return std::string{unix_peer};
  const auto spelled = [](const auto& bytes) {
    return ip_text({reinterpret_cast<const char*>(&bytes), sizeof bytes});
  };
  return storage.ss_family == AF_INET6
             ? spelled(reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr)
             : spelled(reinterpret_cast<const sockaddr_in&>(storage).sin_addr);
}

std::string socket_address::text() const {
  if (is_unix())
    return std::string{"unix:"} + &reinterpret_cast<const sockaddr_un&>(storage).sun_path[0];
  const auto host = ip();
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port())
                                             : fmt::format("[{}]:{}", host, port());
}

bool socket_address::operator==(const socket_address& other) const {
  return size == other.size && std::memcmp(get(), other.get(), size) == 0;
}

result<socket_address> unix_socket_address(std::string_view path) {
  socket_address address;
  auto& named = reinterpret_cast<sockaddr_un&>(address.storage);
  constexpr auto max_path = sizeof named.sun_path - 1;
  if (path.empty() || path.size() > max_path || path.find('\0') != std::string_view::npos) {
    return fail(fault::invalid,
                fmt::format("a Unix socket needs a path of 1 to {} bytes", max_path));
  }
  named.sun_family = AF_UNIX;
  path.copy(&named.sun_path[0], max_path);
  address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size() + 1);
  return address;
}

std::uint16_t socket_address::port() const {
  if (is_unix()) return 0;
  return ntohs(storage.ss_family == AF_INET6
                   ? reinterpret_cast<const sockaddr_in6&>(storage).sin6_port
                   : reinterpret_cast<const sockaddr_in&>(storage).sin_port);
}

result<std::vector<socket_address>> look_up(const host_port& name, bool numeric_only) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV | AI_PASSIVE | (numeric_only ? AI_NUMERICHOST : 0);
  addrinfo* first = nullptr;
  const int code = ::getaddrinfo(name.host.empty() ? nullptr : name.host.c_str(),
                                 std::to_string(name.port).c_str(), &hints, &first);
  if (code != 0) {
    return fail(fault::delivery, std::string{"cannot look up the host: "} + ::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{first, ::freeaddrinfo};
  std::vector<socket_address> found;
  for (const auto* entry = first; entry != nullptr; entry = entry->ai_next) {
    auto& address = found.emplace_back();
    address.size = entry->ai_addrlen;
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
  }
  return found;
}

}  // namespace eddy::net
