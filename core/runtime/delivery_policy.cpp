#include "core/runtime/delivery_policy.hpp"

#include <algorithm>

#include "core/async/pause.hpp"

namespace eddy {

failure_class classify(const error& cause, bool output_down) {
  if (cause.permanent()) return failure_class::permanent;
  // A server counts as down once calls time out, which the messages themselves can cause.
  if (output_down && cause.kind != fault::timeout) return failure_class::down;
  const bool outage = cause.outage || cause.kind >= fault::unavailable;
  return outage ? failure_class::outage : failure_class::rejected;
}

verdict decide(const error& cause, const delivery& job, bool answered) {
  const auto& origin = *job.origin;
  const auto& policy = origin.on_failure;
  if (!origin.unattended() || job.parent_recovers) return verdict::pass_back;
  if (cause.state == disposal::set_aside || cause.state == disposal::deferred) {
    return verdict::pass_back;
  }
  if (cause.untried && !origin.revoked()) return verdict::retry;
  if (job.terms.takes != nullptr && (*job.terms.takes)(cause)) return verdict::pass_back;
  if (is_collective(cause, origin)) return verdict::pass_back;
  if (answered && policy.owner == failure_owner::requester) return verdict::pass_back;

  const bool reprocess = cause.state == disposal::reprocess && origin.from == sender::source;
  if (reprocess || !cause.permanent()) {
    // The input reads a revoked message again.
    if (origin.revoked()) return verdict::pass_back;
    if (policy.retries) return reprocess ? verdict::reprocess : verdict::retry;
  }
  const bool last_word =
      policy.owner == failure_owner::dead_letters && !job.terms.precedes_branches;
  return last_word ? verdict::set_aside : verdict::pass_back;
}

void mark_collective(outcome& ended) {
  const auto is_final = [](const error& cause) {
    return cause.permanent() && cause.state == disposal::open;
  };
  ended.failure->collective |= is_final(*ended.failure);
  for (auto& own : ended.by_message) {
    if (!own || own->collective || !is_final(*own)) continue;
    auto marked = std::make_shared<error>(*own);
    marked->collective = true;
    own = std::move(marked);
  }
}

bool host_retries(const delivery& job) {
  return job.origin->unattended() && job.origin->on_failure.retries && !job.parent_recovers;
}

const error* service_error(const batch& messages) {
  for (const auto& one : messages) {
    if (has_unhandled_error(one) && one.error->mends_by_reprocessing()) return one.error.get();
  }
  return nullptr;
}

bool will_be_reprocessed(const exchange& origin, const batch& messages) {
  return origin.from == sender::source && origin.on_failure.retries &&
         service_error(messages) != nullptr;
}

error as_temporary(error cause) {
  cause.marked_permanent = false;
  cause.state = disposal::open;
  return cause;
}

std::optional<duration> retry_timer::next_gap(const error& cause, const exchange& origin) {
  const auto gap = gaps_.next(cause.retry_after);
  // Stopping before the deadline gives a caller the real failure instead of a timeout.
  const bool too_late = from_now(gap) >= std::min(latest_start_, origin.deadline.load());
  if (too_late || origin.abandoned()) return std::nullopt;
  return gap;
}

future<bool> retry_timer::wait(scheduler& loop, const error& cause, const exchange& origin) {
  const auto gap = next_gap(cause, origin);
  if (!gap) co_return false;
  const auto paused = co_await pause(loop, *gap, origin);
  co_return paused.has_value();
}

duration growing_gap(duration first, unsigned doublings) {
  constexpr duration longest = std::chrono::hours{1};
  auto gap = first;
  for (; doublings != 0 && gap < longest; --doublings) gap *= 2;
  return backoff{gap, longest}.next();
}

}  // namespace eddy
