#include "net/http1/incoming_message.hpp"

namespace eddy::net {

incoming_message::incoming_message(std::shared_ptr<stream> source, http_parser::subject what,
                                   memory_account account)
    : body_receiver{account, what == http_parser::subject::request},
      source_{std::move(source)},
      parser_{what, account.policy().limits.max_header_bytes} {}

tl::expected<bool, protocol_error> incoming_message::parse_head() {
  auto input = source_->unread();
  auto complete = parser_.read_head(input);
  const auto parsed = source_->unread().size() - input.size();
  source_->consume(parsed);
  head_bytes_ += parsed;
  expects_continue_ = head().expects_continue && !parser_.done();
  if (!complete || !is_request_) return complete;
  charge(*complete ? 0 : input.size());
  if (*complete || !account_.overdrawn()) return complete;
  return tl::unexpected{protocol_error{503, budget_spent().summary}};
}

void incoming_message::charge_for_stream() {
  const bool holds_bytes = !collecting_ && !aborted_;
  charge(holds_bytes ? joined_.size() + piece_bytes_ + source_->unread().size() : 0);
}

void incoming_message::count_read_ahead() {
  if (streams_ && !finished()) charge_for_stream();
}

void incoming_message::start_collecting() {
  collecting_ = true;
  charge_for_stream();
}

void incoming_message::cut_as_slow() {
  too_slow_ = true;
  source_->reschedule_fill(clock::now());
}

result<std::string_view> incoming_message::next_piece() {
  auto input = source_->unread();
  const auto piece = parser_.read_body(input);
  source_->consume(source_->unread().size() - input.size());
  if (piece) return *piece;
  aborted_ = true;
  return fail(is_request_ ? fault::invalid : fault::refused, piece.error().detail);
}

result<bool> incoming_message::append_available(payload_builder& body) {
  for (;;) {
    const auto piece = next_piece();
    if (!piece) return fail(piece.error());
    if (piece->empty()) return parser_.done();
    untouched_ = expects_continue_ = false;
    if (auto kept = body.append(*piece); !kept) return fail(kept.error());
  }
}

future<result<void>> incoming_message::await_input(instant deadline, const char* limit) {
  auto status = aborted_ ? io::broken : io::ok;
  waiting_ = true;
  const auto known = source_->unread().size();
  if (std::exchange(expects_continue_, false) && status == io::ok) {
    status = co_await source_->write(bounds().idle_timeout, "HTTP/1.1 100 Continue\r\n\r\n");
  }
  if (status == io::ok && source_->unread().size() == known) {
    if (on_wait) on_wait();
    status = co_await source_->fill(deadline);
  }
  waiting_ = false;
  if (status == io::ok || (status == io::eof && parser_.end_input())) co_return result<void>{};
  co_return fail(wait_failure(status == io::timed_out, limit));
}

header_block incoming_message::finish_whole() {
  source_->release_consumed();
  return parser_.take_trailers();
}

std::shared_ptr<body_stream> incoming_message::start_stream(
    std::string start, std::shared_ptr<header_block>& trailers) {
  joined_ = std::move(start);
  charge_for_stream();
  untouched_ = true;
  if (!length()) trailers = trailers_ = std::make_shared<header_block>();
  return shared_from_this();
}

future<result<std::string_view>> incoming_message::read() {
  const auto self = shared_from_this();
  if (!std::exchange(untouched_, false)) joined_.clear();
  buffer_in_use_ = false;
  piece_bytes_ = 0;
  for (;;) {
    if (aborted_) co_return fail(fault::unavailable, "the body's sender is gone");
    auto piece = next_piece();
    // Chunks can be tiny, and each piece costs the reader a write.
    while (!length() && piece && !piece->empty()) {
      joined_ += *piece;
      piece = next_piece();
    }
    if (!piece) co_return record_failure(piece.error());
    buffer_in_use_ = !piece->empty();
    if (buffer_in_use_ || !joined_.empty()) {
      expects_continue_ = false;
      piece_bytes_ = piece->size();
      charge_for_stream();
      // Uploads that were admitted while silent could otherwise all fill their buffers later.
      if (is_request_ && account_.overdrawn()) co_return record_failure(budget_spent());
      if (on_progress) on_progress();
      co_return buffer_in_use_ ? *piece : std::string_view{joined_};
    }
    if (parser_.done()) break;
    joined_.shrink_to_fit();
    charge_for_stream();
    const auto arrived = co_await await_piece(idle_timeout);
    if (!arrived) co_return record_failure(arrived.error());
  }
  charge(0);
  if (trailers_) *std::exchange(trailers_, nullptr) = parser_.take_trailers();
  source_->release_consumed();
  if (on_finished) std::exchange(on_finished, nullptr)();
  co_return std::string_view{};
}

void incoming_message::splice_to(stream& other) {
  if (aborted_ || parser_.body_left() == 0) return;
  buffer_in_use_ = false;
  parser_.skip_body(source_->splice_to(other, parser_.body_left()));
}

void incoming_message::abort() {
  aborted_ = true;
  on_progress = nullptr;
  on_wait = nullptr;
  // Waking the reader, or letting go of the connection, may drop the last other owner.
  const auto self = shared_from_this();
  const auto holds_connection = std::exchange(on_finished, nullptr);
  if (std::exchange(buffer_in_use_, false)) detached_buffer_ = source_->detach_buffer();
  if (waiting_) source_->interrupt_fill();
}

}  // namespace eddy::net
