#include "plugins/lib/redis/connection.hpp"

#include <utility>

namespace eddy::redis {

std::shared_ptr<connection> connection::over(std::shared_ptr<net::stream> socket,
                                             duration timeout) {
  auto made = std::make_shared<connection>(std::move(socket), timeout);
  made->socket_->on_unexpected_input = [weak = std::weak_ptr{made}] {
    if (const auto self = weak.lock()) self->read();
  };
  made->socket_->release_consumed();
  return made;
}

connection::connection(std::shared_ptr<net::stream> socket, duration timeout)
    : socket_{std::move(socket)},
      timeout_{timeout},
      silence_{socket_->loop(), [this] { check_progress(); }} {}

future<reply> connection::send(const command& request) {
  const promise<reply> answered;
  auto answer = answered.get_future();
  send(request, answered);
  return answer;
}

void connection::send(const command& request, const promise<reply>& answered) {
  if (failure_) return answered.set(fail(fault::unavailable, failure_->summary));
  if (awaited_.empty()) silence_.set(from_now(timeout_));
  awaited_.push_back(answered);
  request.append_to(unsent_);
  if (std::exchange(flushing_, true)) return;
  socket_->loop().post([weak = weak_from_this()] {
    if (auto self = weak.lock()) flush(std::move(self));
  });
}

detached connection::flush(std::shared_ptr<connection> self) {
  constexpr std::size_t max_kept_bytes = std::size_t{64} << 10U;
  while (self->is_open() && !self->unsent_.empty()) {
    self->sending_.swap(self->unsent_);
    const auto status = co_await self->socket_->write(self->timeout_, self->sending_);
    if (status != net::io::ok) self->close({fault::delivery, "Redis stopped taking commands"});
    self->sending_.clear();
    if (self->sending_.capacity() > max_kept_bytes) self->sending_.shrink_to_fit();
  }
  self->flushing_ = false;
}

void connection::read() {
  do {
    const auto bytes = socket_->unread();
    replies_.feed(bytes);
    socket_->consume(bytes.size());
    socket_->release_consumed();
  } while (socket_->read_buffered());
  silence_.set(from_now(timeout_));

  bool demoted = false;
  while (is_open()) {
    auto next = replies_.next();
    if (!next) return close(next.error());
    auto& complete = *next;
    if (!complete) break;
    if (awaited_.empty()) return close({fault::delivery, "Redis sent a reply to no command"});
    // After a failover, the old master is a replica. Only a new connection finds the new one.
    demoted |= !*complete && error_code(complete->error()) == "READONLY";
    const auto answered = awaited_.front();
    awaited_.pop_front();
    answered.set(std::move(*complete));
  }
  if (socket_->input_state() != net::io::ok) {
    const auto& why = socket_->failure();
    close({fault::delivery, "Redis closed the connection" + (why.empty() ? why : ": " + why)});
  } else if (demoted) {
    close({fault::delivery, "Redis is a read-only replica"});
  }
}

void connection::check_progress() {
  if (awaited_.empty()) return;
  // No reply is due while a large command is still leaving.
  const auto sent = socket_->bytes_sent();
  if (socket_->writing() && std::exchange(sent_at_last_check_, sent) != sent) {
    return silence_.set(from_now(timeout_));
  }
  close({fault::timeout, "Redis did not answer in time"});
}

void connection::close(const error& cause) {
  if (failure_) return;
  const auto self = shared_from_this();
  failure_ = cause;
  socket_->close();
  auto failed = std::exchange(awaited_, {});
  if (failed.empty()) return;
  if (cause.kind == fault::too_large) {
    // Only the command that asked for the reply is at fault.
    failed.front().set(fail(fault::processing, cause.summary));
    failed.pop_front();
    for (const auto& one : failed) one.set(fail(fault::delivery, cause.summary));
    return;
  }
  if (on_failure) on_failure(cause);
  for (const auto& one : failed) one.set(fail(cause));
}

}  // namespace eddy::redis
