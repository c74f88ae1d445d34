#pragma once

#include <array>
#include <coroutine>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/async/future.hpp"
#include "core/base/error.hpp"
#include "net/loop/event_loop.hpp"
#include "net/loop/poller.hpp"
#include "net/socket/read_buffer.hpp"
#include "net/tls/tls.hpp"

namespace eddy::net {

enum class io : std::uint8_t { ok, eof, broken, timed_out };

/// A TCP connection, maybe under TLS, for one reader and one writer at a time.
///
/// It reads ahead whenever its buffer has room. That is how a hang-up is noticed while nobody
/// reads, and a full buffer is the back-pressure on the peer.
class stream : public std::enable_shared_from_this<stream> {
  /// A coroutine that waits on one direction, and how its wait ended.
  struct waiter {
    std::coroutine_handle<> coroutine;
    io status = io::ok;

    void wake(io how);
  };

 public:
  class [[nodiscard]] wait {
   public:
    explicit wait(io done) : done_{done} {}
    explicit wait(waiter& pending) : pending_{&pending} {}

    bool await_ready() const { return pending_ == nullptr; }
    void await_suspend(std::coroutine_handle<> coroutine) { pending_->coroutine = coroutine; }
    io await_resume() const { return pending_ != nullptr ? pending_->status : done_; }

   private:
    waiter* pending_ = nullptr;
    io done_ = io::ok;
  };

  stream(scheduler& loop, file_descriptor socket);

  event_loop& loop() const { return *loop_; }

  /// For a socket whose `connect` is in progress.
  future<result<void>> finish_connecting(instant deadline);

  /// Call before any read or write. A `host` makes this the client.
  future<result<void>> start_tls(const tls_context& settings, const std::string* host,
                                 instant deadline);
  const tls_session* tls() const { return tls_.get(); }

  /// Views of it stay valid until `fill` or `release_consumed`.
  std::string_view unread() const { return input_.unread(); }
  void consume(std::size_t bytes) { input_.consume(bytes); }
  /// Gives up memory that is no longer needed, and goes on reading ahead.
  void release_consumed();
  /// Keeps no more memory than what is unread takes. Views of that end here.
  void shrink_buffer() { input_.shrink(); }
  std::unique_ptr<char[]> detach_buffer() { return input_.detach(); }

  /// Waits for more than is unread now. Rarely, it ends with nothing new.
  wait fill(instant deadline);
  /// Moves the deadline of the `fill` in progress.
  void reschedule_fill(instant deadline);
  /// Ends the `fill` in progress, as broken.
  void interrupt_fill();

  /// Sends all the pieces, which must last until then. Times out when none moves for
  /// `idle_timeout`.
  wait write(duration idle_timeout, std::string_view first, std::string_view second = {},
             std::string_view third = {});

  /// As `write`, but together with the other such writes of this turn of the loop.
  wait write_batched(duration idle_timeout, std::string_view first, std::string_view second);

  /// Sends up to `most` bytes that have reached the kernel straight on to `other`, as far as that
  /// takes no waiting and no TLS, and says how many. Views of what was unread end here.
  std::size_t pass_to(stream& other, std::uint64_t most);

  bool writing() const { return writer_.coroutine != nullptr; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

  /// `ok` until the peer has finished sending.
  io input_state() const { return input_state_; }
  /// Whether the peer has neither sent what is still unread, nor finished.
  bool silent() const { return input_state_ == io::ok && unread().empty(); }
  /// Why the connection broke.
  const std::string& failure() const { return failure_; }

  /// Called when bytes or their end arrive while nobody waits for them.
  std::function<void()> on_unawaited;
  /// Notices a reset even while nothing is being read: after `eof`, or with a full buffer.
  void watch_for_reset() { socket_.await(readiness::failed); }

  /// Tells the peer that all was sent.
  void finish_sending();
  /// Ends any wait as broken.
  void close();
  /// Closes in a way that the peer cannot mistake for the end of a body.
  void reset();
  /// Makes any close a reset, even the kernel's when this process dies.
  void reset_on_close(bool wanted);

 private:
  static void flush_writes(io_batch& turn);
  static void tell_readers(std::vector<io_batch::pending_read>& reads);

  int take_error();
  void on_ready(readiness what);
  void tell_reader(bool arrived, bool ended);
  bool read_available();
  transfer receive(std::span<char> into);
  std::optional<io> write_available();
  transfer send(std::span<const std::string_view> pieces);
  void await_writable();
  wait until(readiness what, instant deadline);

  event_loop* loop_;
  watched_descriptor socket_;
  std::unique_ptr<tls_session> tls_;
  /// While connecting or shaking hands, readiness goes straight to the waiting coroutine.
  bool establishing_ = false;
  std::string failure_;

  read_buffer input_;
  io input_state_ = io::ok;
  waiter reader_;
  timer read_timer_;

  std::array<std::string_view, 3> output_;
  std::uint64_t bytes_sent_ = 0;
  bool gathered_ = false;
  duration write_timeout_{};
  waiter writer_;
  std::optional<timer> write_timer_;
};

}  // namespace eddy::net
