#include "net/http2/outgoing_body.hpp"

#include <utility>

namespace eddy::net::http2 {

void outgoing_body::start(std::shared_ptr<const payload> body) {
  source_ = std::move(body);
  piece_ = source_->bytes;
  source_ended_ = !source_->stream;
}

std::string_view outgoing_body::unsent() const {
  return resent_ < kept_.size() ? std::string_view{kept_}.substr(resent_) : piece_;
}

void outgoing_body::advance(std::size_t bytes) {
  if (resent_ < kept_.size()) {
    resent_ += bytes;
    return;
  }
  if (source_->stream) keep(piece_.substr(0, bytes));
  piece_.remove_prefix(bytes);
}

void outgoing_body::keep_for_resending(memory_account account) {
  keeping_ = account;
  if (source_->stream) kept_memory_ = account.take(0);
}

void outgoing_body::keep(std::string_view sent) {
  // A server that refuses a stream gives no credit, so this covers the usual first windows.
  constexpr std::size_t most_kept = std::size_t{1} << 20U;
  if (keeping_ && kept_.size() + sent.size() <= most_kept &&
      keeping_->try_grow(kept_memory_, sent.size())) {
    resent_ = kept_.append(sent).size();
  } else {
    stop_keeping();
  }
}

void outgoing_body::stop_keeping() {
  keeping_.reset();
  if (resent_ < kept_.size()) return;
  std::string{}.swap(kept_);
  kept_memory_ = {};
  resent_ = 0;
}

bool outgoing_body::wants_piece() const {
  return source_ && !source_ended_ && !reading_ && !failure_ && piece_.empty();
}

future<void> outgoing_body::read_piece() {
  const auto source = source_;
  reading_ = true;
  auto next = co_await source->stream->read();
  reading_ = false;
  if (!source_) co_return;
  if (!next) {
    failure_ = std::move(next.error());
    co_return;
  }
  piece_ = *next;
  source_ended_ = piece_.empty();
}

bool outgoing_body::rewind() {
  if (!source_ || failure_ || !keeping_) return false;
  if (!source_->stream) piece_ = source_->bytes;
  resent_ = 0;
  return true;
}

void outgoing_body::stop() {
  piece_ = {};
  resent_ = kept_.size();
  stop_keeping();
  source_.reset();
}

}  // namespace eddy::net::http2
