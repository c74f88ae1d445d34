#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/async/scheduler.hpp"
#include "net/socket/address.hpp"

namespace eddy::net {

/// A name that is known not to exist fails with `fault::refused`.
using lookup_result = result<std::vector<socket_address>>;

/// Starts to look up a name, and returns a handle. Dropping the handle cancels the lookup. `done`
/// is called on the loop, never before this function returns, and may drop the handle.
using resolver = std::function<std::shared_ptr<void>(const host_port& name,
                                                     std::function<void(lookup_result)> done)>;

/// Returns a resolver that reads /etc/hosts and asks name servers, with c-ares. A lookup waits on
/// the loop and takes no thread, so a slow name delays no other.
///
/// Each of `servers` is an IP address and a port. If there are none, /etc/resolv.conf names them.
resolver dns_resolver(scheduler& loop, const std::vector<std::string>& servers);

}  // namespace eddy::net
