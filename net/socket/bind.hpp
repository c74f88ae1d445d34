#pragma once

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/plugin/listen_settings.hpp"

namespace eddy::net {

/// Returns a listening socket, on which callers queue from now on. If systemd has passed a socket
/// with this address, that one is used.
result<file_descriptor> bind_listener(const std::string& address,
                                      const plugin::listen_settings& options);

}  // namespace eddy::net
