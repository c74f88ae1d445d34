#include "core/body_stream.hpp"

namespace eddy {

future<result<std::shared_ptr<const payload>>> collect(std::shared_ptr<const payload> streamed,
                                                       const policy& rules) {
  streamed->stream->memory = {};
  payload_builder whole{rules};
  whole.describe(*streamed);
  if (auto room = whole.reserve(streamed->stream->length().value_or(0)); !room) {
    co_return fail(room.error());
  }
  // A sender that trickles would hold its share of the budget for ever, so bytes buy it time.
  constexpr std::chrono::microseconds time_per_byte{100};
  auto due = from_now(rules.limits.idle_timeout);
  for (;;) {
    const auto piece = co_await streamed->stream->read();
    if (!piece) co_return fail(piece.error());
    if (piece->empty()) co_return whole.finish();
    if (auto kept = whole.append(*piece); !kept) co_return fail(kept.error());
    due = later(due, time_per_byte * std::ssize(*piece));
    if (clock::now() > due) {
      co_return fail(fault::timeout, "the body arrived too slowly for limits.idle_timeout");
    }
  }
}

}  // namespace eddy
