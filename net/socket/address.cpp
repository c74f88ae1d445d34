#include "net/socket/address.hpp"

#include <array>
#include <cstring>
#include <memory>

#include <arpa/inet.h>
#include <netdb.h>

#include "core/base/number_text.hpp"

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

std::string socket_address::ip() const {
  int family = storage.ss_family;
  const void* bytes = &reinterpret_cast<const sockaddr_in&>(storage).sin_addr;
  if (family == AF_INET6) {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr;
    if (IN6_IS_ADDR_V4MAPPED(&v6)) family = AF_INET;
    bytes = family == AF_INET ? &v6.s6_addr32[3] : &v6.s6_addr32[0];
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, bytes, text.data(), text.size());
  return text.data();
}

std::uint16_t socket_address::port() const {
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
