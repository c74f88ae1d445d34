#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "bloblang/config.hpp"
#include "bloblang/execution.hpp"
#include "bloblang/waiting.hpp"
#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/exchange.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

/// Runs Bloblang on the messages of a batch without holding up a shard.
namespace eddy::evaluation {

/// Whether a pass over `messages` is work for a worker.
bool is_heavy(const batch& messages, bool reads_bodies);

/// Calls `attempt(index, on_shard)` for each index below `count`. Once one returns false or needs a
/// cache on disk, which it must do without effect, it and the rest are called on a worker. So are
/// the rest once the shard has been held for long.
///
/// Fails, with the work half done, if there is an `origin` and it is abandoned on the way.
template <class Attempt>
future<result<void>> attempt_each(scheduler& loop, const exchange* origin, bool heavy,
                                  std::size_t count, Attempt attempt) {
  using bloblang::waiting;
  std::size_t next = 0;
  try {
    const bloblang::scoped_change may_move{bloblang::waiting_here, waiting::offload};
    const auto turn_ends = count > 1 ? clock::now() + std::chrono::milliseconds{5} : never;
    while (!heavy && next < count && attempt(next, true)) {
      ++next;
      heavy = next < count && clock::now() > turn_ends;
    }
  } catch (const bloblang::would_wait&) {
    heavy = true;
  }
  if (next == count) co_return result<void>{};
  co_await compute(loop, true, [&] {
    const bloblang::scoped_change may_wait{bloblang::waiting_here, waiting::allowed};
    attempt(next++, false);
    while (next < count && (origin == nullptr || !origin->abandoned())) attempt(next++, false);
  });
  if (next < count) co_return fail(why_abandoned(*origin));
  co_return result<void>{};
}

/// The same for a `step(index)` that does not give up. It must evaluate first and act afterwards.
template <class Step>
future<result<void>> evaluate_each(scheduler& loop, const exchange* origin, bool heavy,
                                   std::size_t count, Step step) {
  return attempt_each(loop, origin, heavy, count, [step](std::size_t index, bool /*on_shard*/) {
    step(index);
    return true;
  });
}

/// The same, always to the end, so that it cannot fail.
template <class Step>
future<void> evaluate_each(scheduler& loop, bool heavy, std::size_t count, Step step) {
  auto evaluating = evaluate_each(loop, nullptr, heavy, count, step);
  co_await evaluating;
}

using mapped = result<std::optional<message>>;

/// `program.apply` as an attempt for `attempt_each`, which gives nothing if it gave up.
std::optional<mapped> try_mapping(const bloblang::mapping& program, const batch& messages,
                                  std::size_t index, const message* onto, bool on_shard);

/// Fails if `made` has taken the place of a broken document that it was meant to add to.
void refuse_if_lost(mapped& made, const message& onto);

/// A query that must give true or false.
result<bool> holds(const bloblang::mapping& check, const batch& messages, std::size_t index);

/// What an interpolated duration gives. Nothing if that is empty.
result<std::optional<duration>> duration_of(const bloblang::interpolation& text,
                                            const batch& messages, std::size_t index);

inline constexpr const char* duration_expected = "expected a duration, such as 500ms or 1m30s";

/// False for a constant that `duration_of` would refuse.
bool may_be_duration(const bloblang::interpolation& text);

/// `cause`, with the same party at fault, after "`context`: ".
error within(std::string_view context, error cause);

}  // namespace eddy::evaluation
