#include "net/http1/incoming_message.hpp"

namespace eddy::net {
namespace {

/// How long to wait for the rest of a body of unknown length before streaming it. A small body
/// often comes in a few packets, and many servers cannot read a chunked request.
constexpr std::chrono::milliseconds grace{10};

/// The memory that a streamed upload holds while its destination is slow: our buffer and the
/// kernel's.
constexpr std::size_t upload_footprint = std::size_t{256} << 10U;

}  // namespace

incoming_message::incoming_message(std::shared_ptr<stream> source, http_parser::subject what,
                                   const pipeline_policy& policy)
    : source_{std::move(source)},
      parser_{what, policy.limits.max_header_bytes},
      policy_{&policy},
      is_request_{what == http_parser::subject::request} {}

tl::expected<bool, protocol_error> incoming_message::parse_head() {
  auto input = source_->unread();
  auto complete = parser_.read_head(input);
  source_->consume(source_->unread().size() - input.size());
  expects_continue_ = head().expects_continue && !parser_.done();
  return complete;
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
    status = co_await source_->write(policy_->limits.idle_timeout, "HTTP/1.1 100 Continue\r\n\r\n");
  }
  if (status == io::ok && source_->unread().size() == known) {
    status = co_await source_->fill(deadline);
  }
  waiting_ = false;
  if (status == io::ok || (status == io::eof && parser_.end_input())) co_return result<void>{};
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
  payload_builder body{*policy_, is_request_ ? 0 : small_body_bytes};
  body.describe(headers);
  if (parser_.done()) return now(body.finish());

  const auto declared = length();
  if (declared > small_body_bytes || (!declared && expects_continue_)) return now(as_stream(body));
  if (auto room = body.reserve(declared.value_or(0)); !room) return now(fail(room.error()));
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
  const auto budget = policy_->limits.max_buffered_bytes;
  memory = std::exchange(body->memory, {});
  if (is_request_ && !memory.grow(std::min(upload_footprint, budget / 2), budget)) {
    return fail(budget_spent());
  }
  joined_ = std::exchange(body->bytes, {});
  untouched_ = true;
  body->stream = shared_from_this();
  return body;
}

future<result<std::string_view>> incoming_message::read() {
  const auto self = shared_from_this();
  if (!std::exchange(untouched_, false)) joined_ = std::string{};
  buffer_in_use_ = false;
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
      if (on_progress) on_progress();
      co_return buffer_in_use_ ? *piece : std::string_view{joined_};
    }
    if (parser_.done()) break;
    const auto longest = policy_->limits.stream_timeout;
    const auto arrived = co_await await_input(from_now(std::min(idle_timeout, longest)),
                                              idle_timeout < longest ? nullptr : "stream_timeout");
    if (!arrived) co_return record_failure(arrived.error());
  }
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
  // Waking the reader, or letting go of the connection, may drop the last other owner.
  const auto self = shared_from_this();
  const auto holds_connection = std::exchange(on_finished, nullptr);
  if (std::exchange(buffer_in_use_, false)) detached_buffer_ = source_->detach_buffer();
  if (waiting_) source_->interrupt_fill();
}

}  // namespace eddy::net
