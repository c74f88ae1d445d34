#include "net/stream.hpp"

#include <algorithm>
#include <vector>

#include <sys/socket.h>

namespace eddy::net {
namespace {

using state = transfer::state;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

thread_local std::vector<std::shared_ptr<stream>> gathered_writers;

}  // namespace

void stream::waiter::wake(io how) {
  status = how;
  if (coroutine) std::exchange(coroutine, nullptr).resume();
}

stream::stream(scheduler& loop, file_descriptor socket)
    : loop_{&loop},
      socket_{loop, std::move(socket), [this](readiness what) { on_ready(what); }},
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

future<result<void>> stream::start_tls(const tls_context& settings, const std::string* host,
                                       instant deadline) {
  tls_ = host != nullptr ? std::make_unique<tls_session>(settings, socket_.get(), *host)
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
  const auto self = shared_from_this();
  if (establishing_) {
    read_timer_.cancel();
    return reader_.wake(io::ok);
  }
  if (what == readiness::writable && writer_.coroutine && !gathered_) {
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
  if (reader_.coroutine) {
    read_timer_.cancel();
    reader_.wake(arrived ? io::ok : input_state_);
    if (!arrived || !ended) return;
  }
  if (const auto notify = on_unawaited) notify();
}

transfer stream::receive(std::span<char> into) {
  if (tls_) return tls_->read(into);
  const auto count = ::recv(socket_.get(), into.data(), into.size(), 0);
  if (count > 0) return {state::moved, static_cast<std::size_t>(count)};
  if (count == 0) return {state::closed};
  return {would_block() ? state::needs_read : state::failed};
}

bool stream::read_available() {
  bool arrived = false;
  while (input_state_ == io::ok && !input_.full()) {
    const auto [result, bytes] = receive(input_.room());
    input_.commit(bytes);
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
  if (input_.unread().empty()) input_.compact();
  if (input_state_ == io::ok && !input_.full()) socket_.await(readiness::readable);
}

stream::wait stream::fill(instant deadline) {
  input_.compact();
  if (tls_ && tls_->holds_input() && read_available()) return wait{io::ok};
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
  std::array<iovec, std::tuple_size_v<decltype(output_)>> vectors;
  std::ranges::transform(pieces, vectors.begin(), [](std::string_view piece) {
    return iovec{const_cast<char*>(piece.data()), piece.size()};
  });
  msghdr header{};
  header.msg_iov = vectors.data();
  header.msg_iovlen = pieces.size();
  const auto count = ::sendmsg(socket_.get(), &header, MSG_NOSIGNAL);
  if (count >= 0) return {state::moved, static_cast<std::size_t>(count)};
  return {would_block() ? state::needs_write : state::failed};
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
      const auto sent = std::min(bytes, piece.size());
      piece.remove_prefix(sent);
      bytes -= sent;
    }
  }
}

void stream::await_writable() {
  if (!write_timer_) write_timer_.emplace(*loop_, [this] { writer_.wake(io::timed_out); });
  write_timer_->set(from_now(patience_));
  socket_.await(readiness::writable);
}

stream::wait stream::write(duration patience, std::string_view first, std::string_view second,
                           std::string_view third) {
  if (socket_.get() < 0 || writer_.coroutine) return wait{io::broken};
  output_ = {first, second, third};
  if (const auto status = write_available()) return wait{*status};
  patience_ = patience;
  await_writable();
  return wait{writer_};
}

stream::wait stream::write_with_others(duration patience, std::string_view first,
                                       std::string_view second) {
  if (socket_.get() < 0 || writer_.coroutine) return wait{io::broken};
  output_ = {first, second};
  patience_ = patience;
  gathered_ = true;
  if (gathered_writers.empty()) loop_->post(write_gathered);
  gathered_writers.push_back(shared_from_this());
  return wait{writer_};
}

void stream::write_gathered() {
  auto writers = std::exchange(gathered_writers, {});
  gathered_writers.reserve(writers.size());
  for (auto& one : writers) {
    one->gathered_ = false;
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
  on_unawaited = nullptr;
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
