#include "net/socket/listener.hpp"

#include <algorithm>

#include <poll.h>

namespace eddy::net {
namespace {

/// How long callers wait for a regular slot while none comes free. An idle connection that is
/// drained closes within this time.
constexpr std::chrono::milliseconds max_stall{600};
/// How long they wait while slots do come free, but too slowly to empty the queue.
constexpr std::chrono::seconds max_backlog_time{2};
/// How long a caller that has sent nothing waits for a spare slot, if others are behind it.
constexpr std::chrono::milliseconds max_spare_stall{250};

bool is_readable(int descriptor) {
  pollfd asked{.fd = descriptor, .events = POLLIN, .revents = 0};
  return ::poll(&asked, 1, 0) > 0;
}

}  // namespace

listener::listener(scheduler& loop, file_descriptor bound, connection_limit& connections,
                   std::function<void(accepted_socket)> on_accept, std::function<void()> on_full)
    : connections_{&connections},
      on_accept_{std::move(on_accept)},
      on_full_{std::move(on_full)},
      socket_{event_loop::of(loop).sockets(), std::move(bound),
              [this](readiness) { accept_queued(); }},
      retry_{loop, [this] { accept_queued(); }} {}

std::uint16_t listener::port() const {
  socket_address local;
  ::getsockname(socket_.get(), local.get(), &local.size);
  return local.port();
}

listener::attempt listener::accept_one() {
  if (!next_) {
    socket_address peer;
    file_descriptor socket{
        ::accept4(socket_.get(), peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket) {
      return errno == EAGAIN || errno == ECONNABORTED ? attempt::none_queued : attempt::no_room;
    }
    next_ = {std::move(socket), peer.ip()};
  }
  if (auto slot = find_slot(client_id(next_->remote_ip))) {
    next_->slot = std::move(*slot);
    on_accept_(std::move(*next_));
  } else if (!should_drop_next()) {
    return attempt::no_room;
  }
  next_.reset();
  return attempt::accepted;
}

std::optional<connection_slot> listener::find_slot(std::uint32_t client) {
  const bool full = connections_->full();
  if (full) on_full_();
  if (auto regular = connections_->take_regular(client)) {
    if (full || waiting_since_ == never) return regular;
    last_regular_ = clock::now();
    if (!connections_->room_is_short() || !is_readable(socket_.get())) waiting_since_ = never;
    return regular;
  }
  const auto now = clock::now();
  if (waiting_since_ == never) waiting_since_ = last_regular_ = now;
  const bool stalled = now - last_regular_ > max_stall || now - waiting_since_ > max_backlog_time;
  auto spare = stalled ? connections_->take_spare(client) : std::nullopt;
  if (spare || !stalled) last_spare_ = now;
  return spare;
}

/// Silent callers could otherwise pass through the spare slots so slowly that the queue never ends.
bool listener::should_drop_next() const {
  return clock::now() - last_spare_ > max_spare_stall && !is_readable(next_->socket.get()) &&
         is_readable(socket_.get());
}

void listener::accept_queued() {
  constexpr int per_turn = 32;
  auto last = attempt::accepted;
  for (int i = 0; i < per_turn && last == attempt::accepted; ++i) last = accept_one();
  // With no room the socket stays readable, so waiting on it would spin.
  if (last == attempt::no_room) {
    return retry_.set(from_now(std::chrono::milliseconds{next_ ? 5 : 20}));
  }
  socket_.await(readiness::readable);
}

void listener::close() {
  for (int i = 0; i < SOMAXCONN && accept_one() == attempt::accepted;) ++i;
  if (next_) on_accept_(*std::exchange(next_, std::nullopt));
  retry_.cancel();
  socket_.unregister_and_close();
}

}  // namespace eddy::net
