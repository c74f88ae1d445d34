#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "net/http2/client_session.hpp"

namespace eddy::net::http2 {

/// The HTTP/2 connections to one origin on one shard. Calls share them.
class shared_connections {
 public:
  /// `on_idle_change` gets the change in the number of idle connections.
  explicit shared_connections(std::function<void(std::ptrdiff_t)> on_idle_change)
      : on_idle_change_{std::move(on_idle_change)} {}
  shared_connections(const shared_connections&) = delete;
  shared_connections& operator=(const shared_connections&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a session that is shared can always share itself.
  ~shared_connections() { retire_all(); }

  /// Returns the oldest connection that has room for a stream, so that the others fall idle. Null
  /// if there is none.
  std::shared_ptr<client_session> pick();

  /// Starts HTTP/2 on a socket that has just been opened.
  std::shared_ptr<client_session> add(std::shared_ptr<stream> socket, const limits& bounds);

  /// Closes the connections that have been idle for `idle_timeout`. Returns the next expiry.
  instant close_idle(instant now, duration idle_timeout);

  /// Lets each connection finish its calls, and forgets it.
  void retire_all();

  bool empty() const { return all_.empty(); }

 private:
  std::function<void(std::ptrdiff_t)> on_idle_change_;
  std::vector<std::shared_ptr<client_session>> all_;
  /// The server's latest limit on streams. RFC 9113 advises servers to allow at least this many.
  std::size_t stream_limit_ = 100;
};

}  // namespace eddy::net::http2
