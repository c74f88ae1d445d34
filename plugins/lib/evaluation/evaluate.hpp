#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "bloblang/batch_memo.hpp"
#include "bloblang/blocking_mode.hpp"
#include "bloblang/config.hpp"
#include "bloblang/execution.hpp"
#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/exchange.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

/// Runs Bloblang on the messages of a batch without holding up a shard.
namespace eddy::evaluation {

/// Whether evaluating `messages` is heavy enough to belong on a worker.
bool is_heavy(const batch& messages, bool reads_bodies);

/// Calls `attempt(index, on_shard)` for each index below `count`, on the shard while that is cheap.
///
/// An attempt on the shard may give up, by returning false or by needing a cache on disk. It must
/// then have had no effect, because it is repeated on a worker, followed by the remaining attempts.
/// The remaining attempts also move to a worker after 5 ms on the shard.
///
/// Fails, with the work half done, if `origin` is not null and is abandoned meanwhile.
template <class Attempt>
future<result<void>> attempt_each(scheduler& loop, const exchange* origin, bool heavy,
                                  std::size_t count, Attempt attempt) {
  using bloblang::blocking_mode;
  std::size_t next = 0;
  try {
    const bloblang::scoped_change may_move{bloblang::thread_blocking_mode, blocking_mode::offload};
    const bloblang::batch_memo memo;
    const auto turn_ends = count > 1 ? clock::now() + std::chrono::milliseconds{5} : never;
    while (!heavy && next < count && attempt(next, true)) {
      ++next;
      heavy = next < count && clock::now() > turn_ends;
    }
  } catch (const bloblang::would_block&) {
    heavy = true;
  }
  if (next == count) co_return result<void>{};
  co_await compute(loop, true, [&] {
    const bloblang::scoped_change may_wait{bloblang::thread_blocking_mode, blocking_mode::allowed};
    const bloblang::batch_memo memo;
    attempt(next++, false);
    while (next < count && (origin == nullptr || !origin->abandoned())) attempt(next++, false);
  });
  if (next < count) co_return fail(abandoned_error(*origin));
  co_return result<void>{};
}

/// Like `attempt_each`, for a `step(index)` that returns nothing. A step that needs a cache on disk
/// is still repeated, so it must evaluate first and act afterwards.
template <class Step>
future<result<void>> evaluate_each(scheduler& loop, const exchange* origin, bool heavy,
                                   std::size_t count, Step step) {
  return attempt_each(loop, origin, heavy, count, [step](std::size_t index, bool /*on_shard*/) {
    step(index);
    return true;
  });
}

/// Like the overload above, but ignores abandonment, and so cannot fail.
template <class Step>
future<void> evaluate_each(scheduler& loop, bool heavy, std::size_t count, Step step) {
  auto evaluating = evaluate_each(loop, nullptr, heavy, count, step);
  co_await evaluating;
}

/// The result of a mapping. It holds no message if the mapping deleted the message.
using mapped = result<std::optional<message>>;

/// Applies `program` as an attempt of `attempt_each`. Returns nothing if the mapping is too long to
/// run on the shard.
std::optional<mapped> try_mapping(const bloblang::mapping& program, const batch& messages,
                                  std::size_t index, const message* onto, bool on_shard);

/// Turns `made` into a failure if the mapping was to add fields to `onto`, whose JSON is malformed.
/// The new object would otherwise silently replace the original body.
void fail_if_body_lost(mapped& made, const message& onto);

/// Evaluates a check. Fails unless the result is true or false.
result<bool> evaluate_check(const bloblang::mapping& check, const batch& messages,
                            std::size_t index);

/// Evaluates an interpolated duration. Returns nothing if the text is empty.
result<std::optional<duration>> duration_of(const bloblang::interpolation& text,
                                            const batch& messages, std::size_t index);

inline constexpr const char* duration_expected = "expected a duration, such as 500ms or 1m30s";

/// Returns false if `text` is a constant that `duration_of` would refuse.
bool may_be_duration(const bloblang::interpolation& text);

/// Returns `cause` with `context` and a colon before its text. The kind of fault stays the same.
error with_context(std::string_view context, error cause);

}  // namespace eddy::evaluation
