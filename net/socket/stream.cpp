#include "net/socket/stream.hpp"

#include <algorithm>

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "net/socket/tcp_options.hpp"

namespace eddy::net {
namespace {

using state = transfer::state;

}  // namespace

void stream::waiter::wake(io how) {
  status = how;
  if (coroutine) std::exchange(coroutine, nullptr).resume();
}

stream::stream(scheduler& loop, file_descriptor socket)
    : loop_{&event_loop::of(loop)},
      socket_{loop_->sockets(), std::move(socket), [this](readiness what) { on_ready(what); }},
      read_timer_{loop, [this] { reader_.wake(io::timed_out); }} {}

stream::wait stream::until(readiness what, instant deadline) {
  socket_.await(what);
  read_timer_.set(deadline);
  return wait{reader_};
}

int stream::take_error() {
  int code = 0;
  socklen_t size = sizeof code;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &code, &size);
  return code;
}

future<result<void>> stream::finish_connecting(instant deadline) {
  establishing_ = true;
  const auto status = co_await until(readiness::writable, deadline);
  establishing_ = false;
  if (status != io::ok) co_return fail(fault::timeout, "no connection in time");
  if (const int code = take_error(); code != 0)
    co_return fail(fault::delivery, describe_errno(code));
  co_return result<void>{};
}

future<result<std::string>> stream::read_preamble(result<std::size_t> (*size_of)(std::string_view),
                                                  instant deadline) {
  std::string header;
  std::array<char, 256> piece{};
  establishing_ = true;
  for (;;) {
    const auto peeked = received(::recv(socket_.get(), piece.data(), piece.size(), MSG_PEEK));
    if (peeked.result == state::needs_read) {
      const auto status = co_await until(readiness::readable, deadline);
      if (status != io::ok) co_return fail(fault::timeout, "the first bytes did not come in time");
      continue;
    }
    if (peeked.result != state::moved) co_return fail(fault::delivery, "the connection ended");
    const auto taken = header.size();
    const auto size = size_of(header.append(piece.data(), peeked.bytes));
    if (!size) co_return fail(size.error());
    header.resize(std::min(*size, header.size()));
    ::recv(socket_.get(), piece.data(), header.size() - taken, 0);
    if (header.size() == *size) break;
  }
  establishing_ = false;
  co_return header;
}

future<result<void>> stream::start_tls(const tls_context& settings, const tls_server_choice* server,
                                       instant deadline) {
  tls_ = server != nullptr ? std::make_unique<tls_session>(settings, socket_.get(), *server)
                           : std::make_unique<tls_session>(settings, socket_.get());
  establishing_ = true;
  for (auto step = tls_->handshake().result; step != state::moved;
       step = tls_->handshake().result) {
    if (step == state::closed || step == state::failed) {
      co_return fail(fault::delivery, "TLS handshake failed: " + tls_->failure());
    }
    const auto wanted = step == state::needs_read ? readiness::readable : readiness::writable;
    const auto status = co_await until(wanted, deadline);
    if (status != io::ok) co_return fail(fault::timeout, "no TLS handshake in time");
  }
  establishing_ = false;
  co_return result<void>{};
}

void stream::on_ready(readiness what) {
  auto self = shared_from_this();
  if (establishing_) {
    read_timer_.cancel();
    return reader_.wake(io::ok);
  }
  if (what == readiness::writable && writer_.coroutine && !write_batched_) {
    const auto status = write_available();
    if (!status) return await_writable();
    write_timer_->cancel();
    writer_.wake(*status);
  }
  // TLS may have had to write in order to read.
  if (what == readiness::writable && !tls_) return;

  if (what == readiness::failed && take_error() == 0) return;

  const bool was_open = input_state_ == io::ok;
  if (what == readiness::failed) input_state_ = io::broken;
  const bool arrived = read_available();
  const bool ended = what == readiness::failed || (was_open && input_state_ != io::ok);
  if (!arrived && !ended) return;
  if (reader_.coroutine) read_timer_.cancel();
  auto& reads = loop_->batched_io().reads;
  if (reads.empty()) loop_->post([&reads] { notify_readers(reads); });
  reads.push_back({std::move(self), arrived, ended});
  // Each pending read holds a buffer, and a large read is best parsed while it is in the CPU cache.
  constexpr std::size_t max_reads = 16;
  constexpr std::size_t many_bytes = std::size_t{16} << 10U;
  if (reads.size() >= max_reads || unread().size() >= many_bytes) notify_readers(reads);
}

void stream::notify_readers(std::vector<io_batch::pending_read>& reads) {
  for (const auto& [connection, arrived, ended] : reads) connection->notify_reader(arrived, ended);
  reads.clear();
}

void stream::notify_reader(bool arrived, bool ended) {
  if (reader_.coroutine) {
    read_timer_.cancel();
    reader_.wake(arrived ? io::ok : input_state_);
    if (!arrived || !ended) return;
  }
  if (const auto notify = on_unexpected_input) notify();
}

transfer stream::receive(std::span<char> into) {
  if (tls_) return tls_->read(into);
  return received(::recv(socket_.get(), into.data(), into.size(), 0));
}

bool stream::read_available() {
  bool arrived = false;
  while (input_state_ == io::ok && !input_.full()) {
    const auto [result, bytes] = receive(input_.room());
    input_.commit(bytes);
    bytes_received_ += bytes;
    arrived |= bytes != 0;
    if (result == state::closed) {
      input_state_ = io::eof;
    } else if (result == state::failed) {
      input_state_ = io::broken;
      failure_ = tls_ ? tls_->failure() : describe_errno();
    } else if (result != state::moved || !tls_ || !tls_->holds_input()) {
      // One read a turn keeps a fast peer from starving the others.
      socket_.await(result == state::needs_write ? readiness::writable : readiness::readable);
      break;
    }
  }
  return arrived;
}

void stream::release_consumed() {
  if (input_.unread().empty() || input_.shrunk()) input_.compact();
  if (input_state_ == io::ok && !input_.full()) socket_.await(readiness::readable);
}

stream::wait stream::fill(instant deadline) {
  input_.compact();
  if (read_buffered()) return wait{io::ok};
  if (input_state_ != io::ok) return wait{input_state_};
  return until(readiness::readable, deadline);
}

void stream::reschedule_fill(instant deadline) {
  if (reader_.coroutine) read_timer_.set(deadline);
}

void stream::interrupt_fill() {
  read_timer_.cancel();
  reader_.wake(io::broken);
}

transfer stream::send(std::span<const std::string_view> pieces) {
  if (tls_) return tls_->write(pieces);
  // One piece costs the kernel less than several, which is worth copying a small message for.
  constexpr std::size_t small_message = 4096;
  std::size_t size = 0;
  for (const auto piece : pieces) size += piece.size();
  if (size <= small_message) {
    std::array<char, small_message> joined;
    return sent(::send(socket_.get(), join_into(joined, pieces).data(), size, MSG_NOSIGNAL));
  }
  std::array<iovec, std::tuple_size_v<decltype(output_)>> vectors;
  std::ranges::transform(pieces, vectors.begin(), [](std::string_view piece) {
    return iovec{const_cast<char*>(piece.data()), piece.size()};
  });
  msghdr header{};
  header.msg_iov = vectors.data();
  header.msg_iovlen = pieces.size();
  return sent(::sendmsg(socket_.get(), &header, MSG_NOSIGNAL));
}

std::optional<io> stream::write_available() {
  for (;;) {
    auto* const next = std::ranges::find_if_not(output_, &std::string_view::empty);
    if (next == output_.end()) return io::ok;
    auto [result, bytes] = send({next, output_.end()});
    if (result == state::needs_write) return std::nullopt;
    if (result != state::moved) return io::broken;
    bytes_sent_ += bytes;
    for (auto& piece : output_) {
      const auto gone = std::min(bytes, piece.size());
      piece.remove_prefix(gone);
      bytes -= gone;
    }
  }
}

void stream::await_writable() {
  if (!write_timer_) write_timer_.emplace(*loop_, [this] { writer_.wake(io::timed_out); });
  write_timer_->set(from_now(write_timeout_));
  socket_.await(readiness::writable);
  if (on_write_blocked) on_write_blocked();
}

std::uint64_t stream::bytes_moved() const {
  // The kernel takes a lot at a time, so `bytes_sent_` alone hides a reader's progress.
  int unacknowledged = 0;
  ::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged);
  return bytes_received_ + bytes_sent_ -
         std::min(bytes_sent_, static_cast<std::uint64_t>(unacknowledged));
}

stream::wait stream::write(duration idle_timeout, std::string_view first, std::string_view second,
                           std::string_view third) {
  if (socket_.get() < 0 || writer_.coroutine) return wait{io::broken};
  output_ = {first, second, third};
  if (const auto status = write_available()) return wait{*status};
  write_timeout_ = idle_timeout;
  await_writable();
  return wait{writer_};
}

stream::wait stream::write_batched(duration idle_timeout, std::string_view first,
                                   std::string_view second) {
  if (socket_.get() < 0 || writer_.coroutine) return wait{io::broken};
  output_ = {first, second};
  write_timeout_ = idle_timeout;
  write_batched_ = true;
  auto& turn = loop_->batched_io();
  if (turn.writes.empty()) loop_->post([&turn] { flush_writes(turn); });
  turn.writes.push_back(shared_from_this());
  return wait{writer_};
}

void stream::flush_writes(io_batch& turn) {
  auto& writers = turn.current_writes;
  writers.swap(turn.writes);
  for (auto& one : writers) {
    one->write_batched_ = false;
    // It may have been closed meanwhile.
    if (!one->writer_.coroutine) continue;
    if (const auto status = one->write_available()) {
      one->writer_.status = *status;
    } else {
      std::exchange(one, nullptr)->await_writable();
    }
  }
  for (const auto& one : writers) {
    if (one) one->writer_.wake(one->writer_.status);
  }
  writers.clear();
}

std::size_t stream::splice_to(stream& other, std::uint64_t most) {
  if (tls_ || other.tls_ || !silent() || other.writing() || other.socket_.get() < 0) return 0;
  auto& pipe = loop_->pipe();
  input_.compact();
  const auto room = input_.room();
  // A fast peer must not starve the others.
  most = std::min<std::uint64_t>(most, std::size_t{1} << 20U);
  std::size_t passed = 0;
  while (passed < most && unread().empty()) {
    const auto taken = pipe.splice_from(socket_.get(), std::min(most - passed, room.size()));
    if (taken.result == state::failed) {
      input_state_ = io::broken;
      failure_ = describe_errno();
    }
    if (taken.result != state::moved) break;
    bytes_received_ += taken.bytes;
    passed += pipe.splice_to(other.socket_.get());
    input_.commit(pipe.read_into(room));
  }
  if (passed != 0) push_pending(other.socket_.get());
  other.bytes_sent_ += passed;
  return passed;
}

void stream::finish_sending() {
  if (socket_.get() < 0) return;
  if (tls_) tls_->send_close_notify();
  ::shutdown(socket_.get(), SHUT_WR);
}

void stream::close() {
  const auto self = shared_from_this();
  socket_.close();
  input_state_ = io::broken;
  on_unexpected_input = nullptr;
  on_write_blocked = nullptr;
  writer_.wake(io::broken);
  interrupt_fill();
}

void stream::reset_on_close(bool wanted) {
  const linger at_once{.l_onoff = wanted ? 1 : 0, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void stream::reset() {
  reset_on_close(true);
  close();
}

}  // namespace eddy::net
