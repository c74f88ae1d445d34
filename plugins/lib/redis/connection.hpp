#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/async/future.hpp"
#include "net/loop/timer.hpp"
#include "net/socket/stream.hpp"
#include "plugins/lib/redis/protocol.hpp"

namespace eddy::redis {

/// A pipelined connection to one server. The commands of one turn of the loop leave in one write.
///
/// No coroutine waits on an idle connection, so dropping it closes it.
class connection : public std::enable_shared_from_this<connection> {
 public:
  /// The connection fails if a reply is due, and nothing arrives for `timeout`.
  static std::shared_ptr<connection> over(std::shared_ptr<net::stream> socket, duration timeout);
  connection(std::shared_ptr<net::stream> socket, duration timeout);

  future<reply> send(const command& request);
  void send(const command& request, const promise<reply>& answered);

  bool is_open() const { return !failure_; }
  bool is_idle() const { return awaited_.empty(); }

  /// Called when the server fails while commands wait for it, before those fail.
  std::function<void(const error& cause)> on_failure;

 private:
  static detached flush(std::shared_ptr<connection> self);
  void read();
  void check_progress();
  void close(const error& cause);

  std::shared_ptr<net::stream> socket_;
  duration timeout_;
  net::timer silence_;
  reply_reader replies_;
  std::deque<promise<reply>> awaited_;
  std::string unsent_;
  std::string sending_;
  bool flushing_ = false;
  std::uint64_t sent_at_last_check_ = 0;
  std::optional<error> failure_;
};

}  // namespace eddy::redis
