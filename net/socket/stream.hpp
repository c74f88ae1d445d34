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

/// A TCP connection, with or without TLS, for one reader and one writer at a time.
///
/// It reads ahead whenever its buffer has room, so a hang-up is noticed even while nobody reads. A
/// full buffer is the back-pressure on the peer.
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

  /// Reads a header that precedes TLS, and no byte beyond it. `size_of` gets the bytes so far, and
  /// returns the header's size, or a larger number while it is incomplete. Call it before any read.
  future<result<std::string>> read_preamble(result<std::size_t> (*size_of)(std::string_view),
                                            instant deadline);

  /// Call it before any read or write. With a `server`, this side is the client.
  future<result<void>> start_tls(const tls_context& settings, const tls_server_choice* server,
                                 instant deadline);
  const tls_session* tls() const { return tls_.get(); }

  /// The bytes that have arrived. Views of them stay valid until `fill` or `release_consumed`.
  std::string_view unread() const { return input_.unread(); }
  void consume(std::size_t bytes) { input_.consume(bytes); }
  /// Frees the buffer if it is all consumed, and resumes reading ahead.
  void release_consumed();
  /// Shrinks the buffer to the unread bytes. Invalidates views of them.
  void shrink_buffer() { input_.shrink(); }
  std::unique_ptr<char[]> detach_buffer() { return input_.detach(); }

  /// Reads what TLS has already taken from the socket, for which no event will come. Returns
  /// whether there was any.
  bool read_buffered() { return tls_ && tls_->holds_input() && read_available(); }

  /// Waits for more bytes than `unread` has now. Rarely, it succeeds without any.
  wait fill(instant deadline);
  /// Moves the deadline of the `fill` in progress.
  void reschedule_fill(instant deadline);
  /// Ends the `fill` in progress, as broken.
  void interrupt_fill();

  /// Sends all the pieces, which must stay valid until then. Times out if no byte is sent for
  /// `idle_timeout`.
  wait write(duration idle_timeout, std::string_view first, std::string_view second = {},
             std::string_view third = {});

  /// As `write`, but deferred to the end of this turn of the loop: see `io_batch`.
  wait write_batched(duration idle_timeout, std::string_view first, std::string_view second);

  /// Splices up to `most` bytes from the kernel straight to `other`, without waiting. Does nothing
  /// if either side has TLS. Returns the number of bytes, and invalidates views of `unread`.
  std::size_t splice_to(stream& other, std::uint64_t most);

  bool writing() const { return writer_.coroutine != nullptr; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }
  std::uint64_t bytes_consumed() const { return bytes_received_ - unread().size(); }
  /// The bytes received, plus those that the peer has acknowledged. It makes a system call.
  std::uint64_t bytes_moved() const;

  /// Called when a write has to wait for the peer.
  std::function<void()> on_write_blocked;

  /// `ok` until the peer has finished sending.
  io input_state() const { return input_state_; }
  /// Whether the connection is open, with nothing unread.
  bool silent() const { return input_state_ == io::ok && unread().empty(); }
  /// Why the connection broke.
  const std::string& failure() const { return failure_; }

  /// Called when bytes arrive, or the peer closes, while no `fill` is waiting.
  std::function<void()> on_unexpected_input;
  /// Notices a reset even while nothing is being read: after `eof`, or with a full buffer.
  void watch_for_reset() { socket_.await(readiness::failed); }

  /// Half-closes the connection.
  void finish_sending();
  /// Ends any wait as broken.
  void close();
  /// Closes with a TCP reset, which the peer cannot mistake for the end of a body.
  void reset();
  /// Makes any close a reset, including the kernel's close when this process dies.
  void reset_on_close(bool wanted);

 private:
  static void flush_writes(io_batch& turn);
  static void notify_readers(std::vector<io_batch::pending_read>& reads);

  int take_error();
  void on_ready(readiness what);
  void notify_reader(bool arrived, bool ended);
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
  std::uint64_t bytes_received_ = 0;
  io input_state_ = io::ok;
  waiter reader_;
  timer read_timer_;

  std::array<std::string_view, 3> output_;
  std::uint64_t bytes_sent_ = 0;
  bool write_batched_ = false;
  duration write_timeout_{};
  waiter writer_;
  std::optional<timer> write_timer_;
};

}  // namespace eddy::net
