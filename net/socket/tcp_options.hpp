#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace eddy::net {

/// Sends any part of a segment that the kernel is holding back.
inline void push_pending(int socket) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/// Sets the options of every TCP socket. Accepted sockets inherit them from their listener.
inline void set_tcp_options(int socket) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // The kernel would otherwise queue megabytes for each peer that stops reading. Bytes in flight do
  // not count, so this does not slow a long link.
  const int max_unsent = 128 << 10;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &max_unsent, sizeof max_unsent);
}

}  // namespace eddy::net
