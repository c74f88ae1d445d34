#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "net/loop/event_loop.hpp"
#include "net/loop/poller.hpp"
#include "net/socket/address.hpp"
#include "net/socket/connection_limit.hpp"

namespace eddy::net {

struct accepted_socket {
  file_descriptor socket;
  std::string remote_ip;
  /// Counts the connection for as long as it is open.
  connection_slot slot;
};

/// Accepts connections, within a `connection_limit`.
///
/// At capacity, callers wait in the kernel's queue. A probe or another client may be behind them,
/// so if the queue does not move, the listener takes them into spare slots.
class listener {
 public:
  /// `on_full` is called, repeatedly, while new callers find all regular slots in use.
  listener(scheduler& loop, file_descriptor bound, connection_limit& connections,
           std::function<void(accepted_socket)> on_accept, std::function<void()> on_full);

  std::uint16_t port() const;

  void start() { accept_queued(); }

  /// Closes the socket. It first accepts the callers that are queued, since closing would reset
  /// them.
  void close();

 private:
  enum class attempt : std::uint8_t { accepted, none_queued, no_room };

  attempt accept_one();
  std::optional<connection_slot> find_slot(std::uint32_t client);
  bool should_drop_next() const;
  void accept_queued();

  connection_limit* connections_;
  std::function<void(accepted_socket)> on_accept_;
  std::function<void()> on_full_;
  /// The caller at the head of the queue, accepted but still without a slot.
  std::optional<accepted_socket> next_;
  /// When callers began to wait for room, or `never`.
  instant waiting_since_ = never;
  /// When a waiting caller last got a regular slot, and a spare one.
  instant last_regular_;
  instant last_spare_;
  watched_descriptor socket_;
  timer retry_;
};

}  // namespace eddy::net
