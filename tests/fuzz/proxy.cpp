// The input is the start of a connection that speaks the PROXY protocol.
#include <arpa/inet.h>

#include "fuzz.hpp"
#include "net/socket/proxy_protocol.hpp"

namespace eddy::fuzz {

void try_input(std::string_view input) {
  const auto size = net::proxy_protocol::header_size(input);
  if (!size || *size > input.size()) return;
  for (std::size_t arrived = 1; arrived < *size; ++arrived) {
    const auto wanted = net::proxy_protocol::header_size(input.substr(0, arrived));
    require(wanted && *wanted > arrived, "a part of a header is known to be incomplete");
  }
  const auto client = net::proxy_protocol::client_of(input.substr(0, *size));
  if (!client || client->empty()) return;
  in6_addr address{};
  const int family = client->find(':') == std::string::npos ? AF_INET : AF_INET6;
  require(client->find('\0') == std::string::npos &&
              ::inet_pton(family, client->c_str(), &address) == 1,
          "the client is an IP address");
}

}  // namespace eddy::fuzz
