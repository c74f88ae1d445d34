#include "core/message/body_stream.hpp"

#include <algorithm>

namespace eddy {

future<result<std::shared_ptr<const payload>>> collect(std::shared_ptr<const payload> streamed,
                                                       memory_account account) {
  const auto& policy = account.policy();
  streamed->stream->start_collecting();
  streamed->stream->idle_timeout =
      std::min(streamed->stream->idle_timeout, policy.limits.idle_timeout);
  payload_builder whole{account};
  whole.describe(*streamed);
  if (auto room = whole.expect(streamed->stream->length().value_or(0)); !room) {
    co_return fail(room.error());
  }
  // Each byte extends the deadline a little. Otherwise a slow sender could keep its request in the
  // pipeline for ever.
  constexpr std::chrono::microseconds time_per_byte{100};
  auto due = from_now(policy.limits.idle_timeout);
  for (;;) {
    const auto piece = co_await streamed->stream->read();
    if (!piece) co_return fail(piece.error());
    if (piece->empty()) co_return whole.finish();
    if (auto kept = whole.append(*piece); !kept) co_return fail(kept.error());
    due = later(due, time_per_byte * std::ssize(*piece));
    if (clock::now() > due) {
      co_return fail(fault::too_slow, "the body arrived too slowly for limits.idle_timeout");
    }
  }
}

future<result<std::shared_ptr<const payload>>> collect_answer(std::shared_ptr<const payload> body,
                                                              memory_account account,
                                                              scheduler& loop, instant deadline) {
  if (!body->stream) co_return body;
  loop.after(deadline - clock::now(), [weak = std::weak_ptr{body->stream}] {
    if (const auto unfinished = weak.lock()) unfinished->abort();
  });
  auto collecting = collect(std::move(body), account);
  auto whole = co_await collecting;
  if (whole) co_return whole;
  if (clock::now() >= deadline) co_return fail(fault::timeout, "response: it did not end in time");
  co_return fail(answer_failure(whole.error()));
}

error answer_failure(const error& cause) {
  const bool keeps_kind = cause.kind == fault::timeout || cause.kind == fault::refused;
  return {keeps_kind ? cause.kind : fault::delivery, "response: " + cause.summary};
}

}  // namespace eddy
