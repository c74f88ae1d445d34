#include "net/http2/incoming_body.hpp"

#include <utility>

#include "net/http2/stream_base.hpp"

namespace eddy::net::http2 {

/// The body as a stream. Dropping it tells the HTTP/2 stream that nobody wants the rest.
class incoming_body::reader final : public body_stream {
 public:
  reader(incoming_body& body, std::optional<std::uint64_t> length)
      : owner_{body.owner_.shared_from_this()}, body_{body}, length_{length} {}
  ~reader() override { owner_->abandon_body(); }

  std::optional<std::uint64_t> length() const override { return length_; }
  future<result<std::string_view>> read() override { return body_.read(idle_timeout); }
  bool untouched() const override { return body_.untouched_; }
  void abort() override {
    // Abandoning the body may destroy this reader.
    const auto alive = owner_;
    alive->abandon_body();
  }

  void start_collecting() override {
    body_.collecting_ = true;
    body_.charge_for_buffers();
  }

 private:
  std::shared_ptr<stream_base> owner_;
  incoming_body& body_;
  std::optional<std::uint64_t> length_;
};

void incoming_body::begin(const received_fields& head) {
  declared_ = head.content_length;
  announces_trailers_ = head.announces_trailers;
  expects_continue_ = head.expects_continue;
  head_bytes_ = is_request_ ? head.size : 0;
}

void incoming_body::append(std::string_view bytes) {
  expects_continue_ = false;
  buffer_owed_ += bytes.size();
  if (!discarded_) buffer_ += bytes;
}

void incoming_body::end(header_block trailers) {
  ended_ = true;
  expects_continue_ = false;
  trailers_ = std::move(trailers);
}

void incoming_body::cut(std::optional<error> cause) {
  if (!ended_ && !cut_by_) cut_by_ = cause ? std::move(*cause) : wait_failure(false, nullptr);
}

void incoming_body::cut_as_slow() {
  too_slow_ = true;
  cut();
  arrival_.signal();
}

void incoming_body::wake() {
  arrival_.signal();
  if (discarded_) return owner_.give_credit(std::exchange(buffer_owed_, 0));
  charge_for_buffers();
  // Uploads that were admitted while silent could otherwise all fill their windows later.
  if (is_request_ && !buffer_.empty() && account_.overdrawn()) {
    cut_by_ = budget_spent();
    discard();
  }
}

void incoming_body::charge_for_buffers() {
  if (!discarded_) charge(buffer_.size() + (collecting_ ? 0 : piece_.size()));
}

void incoming_body::discard() {
  if (std::exchange(discarded_, true)) return;
  on_progress = nullptr;
  std::string{}.swap(buffer_);
  owner_.give_credit(std::exchange(buffer_owed_, 0) + std::exchange(piece_owed_, 0));
  head_bytes_ = 0;
  charge(0);
  arrival_.signal();
}

auto incoming_body::state() const -> arrival {
  if (!ended_ || discarded_) return {declared_};
  return {buffer_.size(), buffer_.empty() && trailers_.empty()};
}

result<bool> incoming_body::append_available(payload_builder& body) {
  if (discarded_) return fail(cut_by_.value_or(wait_failure(false, nullptr)));
  if (auto kept = body.take(buffer_); !kept) return fail(kept.error());
  if (!ended_) owner_.give_credit(std::exchange(buffer_owed_, 0));
  return ended_;
}

future<result<void>> incoming_body::await_input(instant deadline, const char* limit) {
  const auto alive = owner_.shared_from_this();
  const auto patience = deadline - clock::now();
  while (buffer_.empty() && !ended_ && !cut_by_ && !discarded_) {
    const auto sent = owner_.bytes_moved();
    waiting_ = true;
    owner_.on_wait(std::exchange(expects_continue_, false));
    const bool in_time = co_await arrival_.wait(deadline);
    waiting_ = false;
    if (in_time) continue;
    // A stream is not silent while its other direction is in use.
    if (buffering() || owner_.bytes_moved() == sent) co_return fail(wait_failure(true, limit));
    deadline = from_now(patience);
  }
  if (buffer_.empty() && cut_by_) co_return fail(*cut_by_);
  co_return result<void>{};
}

std::shared_ptr<body_stream> incoming_body::start_stream(std::string start,
                                                         std::shared_ptr<header_block>& trailers) {
  buffer_.insert(0, start);
  charge_for_buffers();
  trailers = streamed_trailers_ = std::make_shared<header_block>();
  // HTTP/1 can carry trailers only after a body of undeclared length.
  const bool hides_length = announces_trailers_ || !trailers_.empty();
  return std::make_shared<reader>(*this, hides_length ? std::nullopt : state().length);
}

future<result<std::string_view>> incoming_body::read(duration idle_timeout) {
  const auto alive = owner_.shared_from_this();
  untouched_ = false;
  piece_.clear();
  owner_.give_credit(std::exchange(piece_owed_, 0));
  if (buffer_.empty() && !ended_) {
    // A stream that waits holds no memory.
    piece_.shrink_to_fit();
    buffer_.shrink_to_fit();
    charge_for_buffers();
    const auto arrived = co_await await_piece(idle_timeout);
    if (!arrived) co_return record_failure(arrived.error());
  }
  if (discarded_) {
    if (cut_by_) co_return record_failure(*cut_by_);
    co_return fail(fault::unavailable, "the body's sender is gone");
  }
  piece_.swap(buffer_);
  piece_owed_ = std::exchange(buffer_owed_, 0);
  charge_for_buffers();
  if (piece_.empty() && !trailers_.empty()) {
    *streamed_trailers_ = std::exchange(trailers_, {});
  }
  if (on_progress) on_progress();
  co_return std::string_view{piece_};
}

}  // namespace eddy::net::http2
