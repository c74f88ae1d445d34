#pragma once

#include <functional>
#include <string>

#include "core/base/error.hpp"
#include "core/base/usage_counter.hpp"
#include "net/loop/event_loop.hpp"
#include "net/loop/poller.hpp"
#include "net/socket/address.hpp"

namespace eddy::net {

struct accepted_socket {
  file_descriptor socket;
  std::string remote_ip;
  /// Counts the connection for as long as it is open.
  usage_counter::reservation slot;
};

/// Raises the process's limit on file descriptors as far as allowed. Returns how many callers fit
/// in it, if each also needs a connection to an upstream.
std::size_t connection_capacity();

/// Accepts connections. At capacity, callers wait in the kernel's queue until there is room.
class listener {
 public:
  /// Binds and listens. Callers queue from here on.
  static result<file_descriptor> bind(const host_port& address);

  listener(scheduler& loop, file_descriptor bound, usage_counter& connections, std::size_t capacity,
           std::function<void(accepted_socket)> on_accept);

  std::uint16_t port() const;

  void start() { accept_queued(); }

  /// Closes the socket. It first accepts the callers that are queued, since closing would reset
  /// them.
  void close();

 private:
  enum class attempt : std::uint8_t { accepted, none_queued, no_room };

  attempt accept_one();
  void accept_queued();

  usage_counter* connections_;
  std::size_t capacity_;
  std::function<void(accepted_socket)> on_accept_;
  watched_descriptor socket_;
  timer retry_;
};

}  // namespace eddy::net
