#pragma once

#include <string>
#include <string_view>

#include "core/base/error.hpp"

/// The PROXY protocol, versions 1 and 2: a header in which a load balancer names its client.
namespace eddy::net::proxy_protocol {

/// Returns how many bytes the header takes, given the first bytes of a connection. It returns a
/// number above `start.size()` if the header is not complete yet.
result<std::size_t> header_size(std::string_view start);

/// Returns the client's IP address. It is empty if the balancer speaks for itself, as in a health
/// check.
result<std::string> client_of(std::string_view header);

}  // namespace eddy::net::proxy_protocol
