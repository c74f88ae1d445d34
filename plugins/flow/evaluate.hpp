#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <variant>

#include "bloblang/config.hpp"
#include "bloblang/execution.hpp"
#include "bloblang/waiting.hpp"
#include "core/future.hpp"
#include "core/message.hpp"
#include "core/scheduler.hpp"

/// Runs Bloblang on the messages of a batch without holding up a shard.
namespace eddy::flow {

/// Whether a pass over `messages` is work for a worker.
bool is_heavy(const batch& messages, bool reads_bodies);

/// Calls `attempt(index, on_shard)` for each index below `count`. Once one returns false or needs a
/// cache on disk, which it must do without effect, it and the rest are called on a worker.
template <class Attempt>
future<void> attempt_each(scheduler& loop, bool heavy, std::size_t count, Attempt attempt) {
  using bloblang::waiting;
  std::size_t next = 0;
  try {
    const bloblang::scoped_change may_move{bloblang::waiting_here, waiting::elsewhere};
    while (!heavy && next < count && attempt(next, true)) ++next;
  } catch (const bloblang::would_wait&) {
    heavy = true;
  }
  if (next == count) co_return;
  co_await compute(loop, true, [&] {
    const bloblang::scoped_change may_wait{bloblang::waiting_here, waiting::allowed};
    while (next < count) attempt(next++, false);
    return std::monostate{};
  });
}

/// The same for a `step(index)` that does not give up. It must evaluate first and act afterwards.
template <class Step>
future<void> evaluate_each(scheduler& loop, bool heavy, std::size_t count, Step step) {
  return attempt_each(loop, heavy, count, [step](std::size_t index, bool /*on_shard*/) {
    step(index);
    return true;
  });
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

/// False for a constant that `duration_of` would refuse.
bool may_be_duration(const bloblang::interpolation& text);

/// `cause`, with the same party at fault, after "`context`: ".
error within(std::string_view context, error cause);

}  // namespace eddy::flow
