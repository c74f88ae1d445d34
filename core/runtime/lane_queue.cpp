#include "core/runtime/lane_queue.hpp"

#include <algorithm>

#include "core/async/pause.hpp"
#include "core/message/backlog_entry.hpp"

namespace eddy::plugin {

future<void> lane_queue::enter(const place& own) {
  auto& waiting = lanes_[own.origin->lane].queue[own.arrival];
  waiting.alone = own.alone;
  auto turn = waiting.turn.get_future();
  advance(own.origin->lane);
  return turn;
}

std::optional<future<void>> lane_queue::retry(const place& own, const error& cause,
                                              unsigned attempts, bool output_down) {
  const auto& origin = *own.origin;
  auto& current = lanes_[origin.lane];
  if (!current.timer) current.timer = own.gaps != nullptr ? retry_timer{*own.gaps} : retry_timer{};
  // Deliveries that fail together share one gap, and each may ask for a longer one.
  const auto gap = current.backing_off
                       ? duration{cause.retry_after}
                       : current.timer->next_gap(cause, origin).value_or(duration{});
  const auto resume_at = std::max(current.resume_at, from_now(gap));
  if (origin.entry && !origin.entry->may_wait({cause, attempts, resume_at, output_down})) {
    return std::nullopt;
  }
  --current.in_flight;
  current.resume_at = resume_at;
  const bool was_backing_off = std::exchange(current.backing_off, true);
  auto turn = enter(own);
  if (!was_backing_off) back_off(current, own.origin);
  return turn;
}

future<void> lane_queue::requeue(const place& own) {
  --lanes_[own.origin->lane].in_flight;
  return enter(own);
}

void lane_queue::leave(const place& own, bool delivered) {
  auto& current = lanes_[own.origin->lane];
  --current.in_flight;
  if (delivered) current.timer.reset();
  advance(own.origin->lane);
}

bool lane_queue::may_start(const lane& current) const {
  if (current.backing_off || current.queue.empty()) return false;
  const bool alone = current.queue.begin()->second.alone || current.alone_in_flight;
  return current.in_flight < (alone ? 1 : window_);
}

void lane_queue::advance(std::uint64_t lane_id) {
  auto& current = lanes_[lane_id];
  if (std::exchange(current.advancing, true)) return;
  while (may_start(current)) {
    const auto next = current.queue.extract(current.queue.begin());
    ++current.in_flight;
    current.alone_in_flight = next.mapped().alone;
    next.mapped().turn.set();
  }
  current.advancing = false;
  if (current.queue.empty() && current.in_flight == 0 && !current.backing_off) {
    lanes_.erase(lane_id);
  }
}

detached lane_queue::back_off(lane& current, std::shared_ptr<const exchange> waiting) {
  result<void> paused;
  while (paused && clock::now() < current.resume_at) {
    paused = co_await pause(*loop_, current.resume_at - clock::now(), *waiting);
  }
  current.backing_off = false;
  advance(waiting->lane);
}

}  // namespace eddy::plugin
