#include "net/http/body_receiver.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/recycled.hpp"
#include "net/socket/read_buffer.hpp"

namespace eddy::net {
namespace {

/// How long to wait for the rest of a body of unknown length before streaming it. A small body
/// often comes in a few packets, and many servers cannot read a chunked request.
constexpr std::chrono::milliseconds grace{10};

/// A smaller head counts as part of its connection, so that a typical request pays for no charge.
constexpr std::size_t large_head_bytes = std::size_t{8} << 10U;

}  // namespace

void body_receiver::charge(std::size_t buffered) {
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

void body_receiver::charge_to(memory_account account) {
  account_ = account;
  if (memory_.amount() != 0) memory_ = account_.take(memory_.amount());
}

instant body_receiver::streaming_time(bool has_length, instant deadline) const {
  if (!has_length) return from_now(grace);
  if (is_request_) return never;
  // A small response is worth waiting for, since a failure can then still become a 502. The wait is
  // bounded, since the deadline covers only the head.
  return from_now(
      std::min<duration>(std::chrono::milliseconds{500}, (deadline - clock::now()) / 2));
}

auto body_receiver::receive_body(const header_block& headers, instant deadline)
    -> future<body_result> {
  constexpr auto now = ready_future<body_result>;
  // A small response is accepted even when callers have used up the memory budget, since the
  // upstream has already done the work.
  payload_builder body{account_, is_request_ ? 0 : small_body_bytes};
  body.describe(headers);
  const auto [length, taken] = state();
  if (taken) return now(body.finish());
  if (length > small_body_bytes || (!length && expects_continue_)) return now(as_stream(body));

  if (auto room = body.expect(length.value_or(0)); !room) return now(fail(room.error()));
  const auto ended = append_available(body);
  if (!ended) return now(fail(ended.error()));
  return *ended ? now(as_whole(body)) : await_rest(std::move(body), length.has_value(), deadline);
}

auto body_receiver::await_rest(payload_builder body, bool has_length, instant deadline)
    -> future<body_result> {
  const auto stream_at = streaming_time(has_length, deadline);
  for (;;) {
    if (!has_length && body.size() >= small_body_bytes) co_return as_stream(body);
    const auto arrived =
        co_await await_input(std::min(deadline, stream_at), is_request_ ? "idle_timeout" : nullptr);
    if (!arrived) {
      if (stream_at != never && arrived.error().kind == timeout_fault()) co_return as_stream(body);
      co_return fail(arrived.error());
    }
    const auto ended = append_available(body);
    if (!ended) co_return fail(ended.error());
    if (*ended) co_return as_whole(body);
  }
}

auto body_receiver::as_whole(payload_builder& all) -> body_result {
  auto body = all.finish();
  if (auto trailers = finish_whole(); !trailers.empty()) {
    body->trailers = make_recycled<header_block>(std::move(trailers));
  }
  return body;
}

auto body_receiver::as_stream(payload_builder& start) -> body_result {
  auto body = start.finish();
  body->memory = {};
  // A stream is charged only for what it holds, which is usually one buffer.
  const auto most_held = std::min(read_buffer::default_capacity, bounds().max_buffered_bytes / 2);
  if (is_request_ && !account_.has_room(most_held)) return fail(budget_spent());
  streams_ = true;
  std::shared_ptr<header_block> trailers;
  body->stream = start_stream(std::exchange(body->bytes, {}), trailers);
  body->trailers = std::move(trailers);
  return body;
}

future<result<void>> body_receiver::await_piece(duration idle_timeout) {
  const auto longest = bounds().stream_timeout;
  return await_input(from_now(std::min(idle_timeout, longest)),
                     idle_timeout < longest ? nullptr : "stream_timeout");
}

error body_receiver::wait_failure(bool timed_out, const char* limit) const {
  if (too_slow_) return {fault::too_slow, "the body arrived slower than limits.min_transfer_rate"};
  if (!timed_out) return {is_request_ ? fault::invalid : fault::delivery, "the body was cut short"};
  if (limit == nullptr) return {timeout_fault(), "the body did not arrive in time"};
  return {timeout_fault(), std::string{"the body did not arrive within limits."} + limit};
}

tl::unexpected<error> body_receiver::record_failure(error cause) {
  return fail(failure_.emplace(std::move(cause)));
}

}  // namespace eddy::net
