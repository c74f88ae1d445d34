#include "net/http/client_address.hpp"

#include <optional>

#include "core/http/list_header.hpp"
#include "net/socket/address.hpp"

namespace eddy::net {
namespace {

/// Some load balancers add the client's port.
std::optional<std::string> address_of_hop(std::string_view hop) {
  if (auto plain = canonical_ip(hop)) return plain;
  if (hop.starts_with('[') && hop.ends_with(']'))
    return canonical_ip(hop.substr(1, hop.size() - 2));
  const auto with_port = parse_host_port(hop);
  return with_port ? canonical_ip(with_port->host) : std::nullopt;
}

}  // namespace

std::string forwarded_client(const header_block& headers, std::string_view proxy,
                             std::span<const address_range> trusted) {
  auto hops = list_items(headers, "X-Forwarded-For");
  std::string client{proxy};
  for (; !hops.empty(); hops.pop_back()) {
    auto address = address_of_hop(hops.back());
    if (!address) break;
    client = std::move(*address);
    if (!is_within(client, trusted)) break;
  }
  return client;
}

}  // namespace eddy::net
