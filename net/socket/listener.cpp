#include "net/socket/listener.hpp"

#include <algorithm>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

namespace eddy::net {

std::size_t connection_capacity() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &descriptors) != 0) ::getrlimit(RLIMIT_NOFILE, &descriptors);
  const auto own_use = std::min<rlim_t>(256, descriptors.rlim_cur / 2);
  return (descriptors.rlim_cur - own_use) / 2;
}

result<file_descriptor> listener::bind(const host_port& address) {
  auto candidates = look_up(address);
  if (!candidates) return fail(candidates.error());
  // For "localhost" callers expect 127.0.0.1, and with no host, an IPv6 socket takes both kinds.
  const int preferred = address.host.empty() ? AF_INET6 : AF_INET;
  std::ranges::stable_partition(
      *candidates, [&](const auto& one) { return one.storage.ss_family == preferred; });

  for (const auto& local : *candidates) {
    file_descriptor socket{
        ::socket(local.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!socket) continue;
    const int on = 1;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    // Accepted sockets inherit this.
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (::bind(socket.get(), local.get(), local.size) != 0 ||
        ::listen(socket.get(), SOMAXCONN) != 0) {
      return fail(fault::unavailable, describe_errno());
    }
    return socket;
  }
  return fail(fault::unavailable, describe_errno());
}

listener::listener(scheduler& loop, file_descriptor bound, usage_counter& connections,
                   std::size_t capacity, std::function<void(accepted_socket)> on_accept)
    : connections_{&connections},
      capacity_{capacity},
      on_accept_{std::move(on_accept)},
      socket_{event_loop::of(loop).sockets(), std::move(bound),
              [this](readiness) { accept_queued(); }},
      retry_{loop, [this] { accept_queued(); }} {}

std::uint16_t listener::port() const {
  socket_address local;
  ::getsockname(socket_.get(), local.get(), &local.size);
  return local.port();
}

listener::attempt listener::accept_one() {
  usage_counter::reservation slot{*connections_};
  if (!slot.grow(1, capacity_)) return attempt::no_room;
  socket_address peer;
  file_descriptor socket{
      ::accept4(socket_.get(), peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!socket) {
    return errno == EAGAIN || errno == ECONNABORTED ? attempt::none_queued : attempt::no_room;
  }
  on_accept_({std::move(socket), peer.ip(), std::move(slot)});
  return attempt::accepted;
}

void listener::accept_queued() {
  constexpr int per_turn = 32;
  auto last = attempt::accepted;
  for (int i = 0; i < per_turn && last == attempt::accepted; ++i) last = accept_one();
  // With no room the socket stays readable, so waiting on it would spin.
  if (last == attempt::no_room) return retry_.set(from_now(std::chrono::milliseconds{20}));
  socket_.await(readiness::readable);
}

void listener::close() {
  for (int i = 0; i < SOMAXCONN && accept_one() == attempt::accepted;) ++i;
  retry_.cancel();
  socket_.close();
}

}  // namespace eddy::net
