#include "net/http1/incoming_message.hpp"

namespace eddy::net {
namespace {

/// How long to wait for the rest of a body of unknown length before streaming it. A small body
/// often comes in a few packets, and many servers cannot read a chunked request.
constexpr std::chrono::milliseconds grace{10};

/// A smaller head counts as part of its connection, so that a typical request pays for no charge.
constexpr std::size_t large_head_bytes = std::size_t{8} << 10U;

}  // namespace

incoming_message::incoming_message(std::shared_ptr<stream> source, http_parser::subject what,
                                   memory_account account)
    : source_{std::move(source)},
      parser_{what, account.policy().limits.max_header_bytes},
      account_{account},
      is_request_{what == http_parser::subject::request} {}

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

void incoming_message::set_account(memory_account account) {
  account_ = account;
  if (memory_.amount() != 0) memory_ = account_.take(memory_.amount());
}

void incoming_message::charge(std::size_t buffered) {
  const auto wanted = buffered + (head_bytes_ > large_head_bytes ? head_bytes_ : 0);
  const auto charged = memory_.amount();
  if (wanted == charged) return;
  if (charged == 0) {
    memory_ = account_.take(wanted);
  } else if (wanted > charged) {
    account_.grow(memory_, wanted - charged);
  } else {
    memory_.shrink(charged - wanted);
  }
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

result<void> incoming_message::append_available(payload_builder& body) {
  for (;;) {
    const auto piece = next_piece();
    if (!piece) return fail(piece.error());
    if (piece->empty()) return {};
    untouched_ = expects_continue_ = false;
    if (auto kept = body.append(*piece); !kept) return kept;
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
  if (too_slow_) {
    co_return fail(fault::too_slow, "the body arrived slower than limits.min_transfer_rate");
  }
  if (status == io::timed_out) {
    co_return fail(timeout_fault(),
                   limit == nullptr
                       ? "the body did not arrive in time"
                       : std::string{"the body did not arrive within limits."} + limit);
  }
  co_return fail(is_request_ ? fault::invalid : fault::delivery, "the body was cut short");
}

instant incoming_message::streaming_time(instant deadline) const {
  if (!length()) return from_now(grace);
  if (is_request_) return never;
  // A small response is worth waiting for, since a failure can then still become a 502. The wait is
  // bounded, since the deadline covers only the head.
  return from_now(
      std::min<duration>(std::chrono::milliseconds{500}, (deadline - clock::now()) / 2));
}

future<incoming_message::body_result> incoming_message::receive_body(const header_block& headers,
                                                                     instant deadline) {
  constexpr auto now = ready_future<body_result>;
  // A small response is accepted even when callers have used up the memory budget, since the
  // upstream has already done the work.
  payload_builder body{account_, is_request_ ? 0 : small_body_bytes};
  body.describe(headers);
  if (parser_.done()) return now(body.finish());

  const auto declared = length();
  if (declared > small_body_bytes || (!declared && expects_continue_)) return now(as_stream(body));
  if (auto room = body.expect(declared.value_or(0)); !room) return now(fail(room.error()));
  if (auto appended = append_available(body); !appended) return now(fail(appended.error()));
  if (!parser_.done()) return await_rest(std::move(body), deadline);
  source_->release_consumed();
  return now(body.finish());
}

future<incoming_message::body_result> incoming_message::await_rest(payload_builder body,
                                                                   instant deadline) {
  const auto stream_at = streaming_time(deadline);
  while (!parser_.done()) {
    if (!length() && body.size() >= small_body_bytes) co_return as_stream(body);
    const auto arrived =
        co_await await_input(std::min(deadline, stream_at), is_request_ ? "idle_timeout" : nullptr);
    if (!arrived) {
      if (stream_at != never && arrived.error().kind == timeout_fault()) co_return as_stream(body);
      co_return fail(arrived.error());
    }
    if (auto appended = append_available(body); !appended) co_return fail(appended.error());
  }
  source_->release_consumed();
  co_return body.finish();
}

incoming_message::body_result incoming_message::as_stream(payload_builder& start) {
  auto body = start.finish();
  body->memory = {};
  // A stream holds at most one buffer. It is charged only for what is in the buffer.
  const auto most_held = std::min(read_buffer::default_capacity, bounds().max_buffered_bytes / 2);
  if (is_request_ && !account_.has_room(most_held)) return fail(budget_spent());
  joined_ = std::exchange(body->bytes, {});
  streams_ = true;
  charge_for_stream();
  untouched_ = true;
  body->stream = shared_from_this();
  return body;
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
    const auto longest = bounds().stream_timeout;
    const auto arrived = co_await await_input(from_now(std::min(idle_timeout, longest)),
                                              idle_timeout < longest ? nullptr : "stream_timeout");
    if (!arrived) co_return record_failure(arrived.error());
  }
  charge(0);
  source_->release_consumed();
  if (on_finished) std::exchange(on_finished, nullptr)();
  co_return std::string_view{};
}

void incoming_message::splice_to(stream& other) {
  if (aborted_ || parser_.body_left() == 0) return;
  buffer_in_use_ = false;
  parser_.skip_body(source_->splice_to(other, parser_.body_left()));
}

tl::unexpected<error> incoming_message::record_failure(error cause) {
  return fail(failure_.emplace(std::move(cause)));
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
