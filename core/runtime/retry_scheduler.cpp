#include "core/runtime/retry_scheduler.hpp"

#include <algorithm>
#include <random>

#include "core/async/pause.hpp"
#include "core/message/backlog_entry.hpp"

namespace eddy {
namespace {

constexpr duration first_retry_gap = std::chrono::milliseconds{100};
/// A gap doubles this often whatever becomes of other messages.
constexpr unsigned free_doublings = 5;
constexpr unsigned failures_before_probing = 5;
/// A probe of an output that knows it is down costs the destination nothing.
constexpr duration longest_gap_while_down = std::chrono::seconds{1};

}  // namespace

bool retry_scheduler::destination_state::probed() const {
  return failures_in_a_row >= (last.kind == failure_class::down ? 1 : failures_before_probing);
}

const retry_scheduler::failure* retry_scheduler::blocker(key destination) const {
  const auto found = destinations_.find(destination);
  if (found == destinations_.end() || !found->second.blocks_new_messages()) return nullptr;
  return &found->second.last;
}

void retry_scheduler::record_success(key destination) {
  const auto found = destinations_.find(destination);
  if (found == destinations_.end()) return;
  auto& state = found->second;
  ++state.successes;
  state.failures_in_a_row = 0;
  state.next_probe = {};
  state.probe_gaps.reset();
  release(destination);
}

future<std::optional<error>> retry_scheduler::wait(ticket& own, failure last, bool tried) {
  const auto& origin = *own.origin;
  if (!origin.unordered()) {
    auto waiting = wait_in_order(own, std::move(last));
    co_return co_await waiting;
  }
  auto& state = destinations_[last.destination];
  const auto now = now_();
  const auto due = later(now, tried ? record_failure(own, last, state) : duration{});
  own.successes_seen = state.successes;
  own.waiting_since = std::min(own.waiting_since, now);
  const bool new_probe =
      !tried && last.kind != failure_class::down && !std::exchange(state.has_new_probe, true);
  const bool stays =
      origin.entry->may_wait({last.cause, own.attempts, std::max(due, state.next_probe),
                              last.kind == failure_class::down, new_probe || !state.has_waiters()});
  const waiter self{&own};
  if (stays) {
    state.sleeping.emplace(due, self);
    revocable_ += origin.revocation ? 1 : 0;
    arm();
  }
  end_run(own);
  release(last.destination);
  if (!stays) {
    last.cause.state = disposal::deferred;
    co_return std::move(last.cause);
  }
  const bool granted = co_await self.turn.get_future();
  revocable_ -= origin.revocation ? 1 : 0;
  if (!granted) co_return revoked_error();
  co_return std::nullopt;
}

future<std::optional<error>> retry_scheduler::wait_in_order(ticket& own, failure last) {
  const auto& origin = *own.origin;
  const auto gap = own.in_order.next_gap(last.cause, origin).value_or(duration{});
  if (origin.entry) {
    origin.entry->may_wait(
        {last.cause, ++own.attempts, from_now(gap), last.kind == failure_class::down});
  }
  auto paused = co_await pause(*loop_, gap, origin);
  if (!paused) co_return std::move(paused.error());
  co_return std::nullopt;
}

/// Returns the gap that the ticket must now wait for.
duration retry_scheduler::record_failure(ticket& own, const failure& last,
                                         destination_state& state) const {
  const bool accepted_others =
      own.running_at == last.destination && state.successes != own.successes_seen;
  state.last = last;
  state.last.cause.retry_after = {};
  ++state.failures_in_a_row;
  state.recoveries = 0;
  const auto least =
      own.own_gaps ? own.own_gaps->next(last.cause.retry_after) : duration{last.cause.retry_after};
  own.not_before = later(now_(), least);
  if (state.probed()) {
    auto gap = own.is_probe ? state.probe_gaps.next() : first_retry_gap;
    if (last.kind == failure_class::down) gap = std::min(gap, longest_gap_while_down);
    if (own.own_gaps) gap = std::min(gap, own.own_gaps->longest());
    if (state.blocks_new_messages()) gap = std::max<duration>(gap, last.cause.retry_after);
    state.next_probe = std::max(state.next_probe, later(now_(), gap));
  }
  const bool first = own.attempts++ == 0;
  if (own.own_gaps) return least;
  // In an outage the probes set the pace, and the message is due as soon as one succeeds.
  if (state.blocks_new_messages() && (!accepted_others || last.kind == failure_class::down)) {
    return least;
  }
  if (!first && (accepted_others || own.doublings < free_doublings)) ++own.doublings;
  return std::max(growing_gap(first_retry_gap, own.doublings), least);
}

void retry_scheduler::finish(ticket& own, bool accepted) {
  if (!own.running_at) return;
  if (accepted) {
    auto& state = destinations_.at(*own.running_at);
    if (has_returned(own, state)) {
      own.origin->entry->destination_returned();
      for (const auto& [due, waiting] : std::exchange(state.sleeping, {})) {
        waiting.own->origin->entry->destination_returned();
        state.sleeping.emplace(waiting.own->not_before, waiting);
      }
    }
    record_success(*own.running_at);
  }
  end_run(own);
}

/// Counts a retry that succeeded. A return makes the whole backlog due, bad messages included, so
/// one lucky retry at a destination that merely rejects some messages is not enough.
bool retry_scheduler::has_returned(const ticket& own, destination_state& state) const {
  constexpr unsigned several = 3;
  const bool stuck = own.is_probe || now_() - own.waiting_since > std::chrono::seconds{3};
  if (state.recoveries == 0 && !stuck) return false;
  if (state.recoveries >= several) return false;
  const bool was_out = own.is_probe && state.last.kind != failure_class::rejected;
  const bool was_last = !state.has_waiters() && state.running == 1;
  state.recoveries = was_out || was_last ? several : state.recoveries + 1;
  return state.recoveries == several;
}

void retry_scheduler::end_run(ticket& own) {
  const auto destination = std::exchange(own.running_at, std::nullopt);
  if (!destination) return;
  --destinations_.at(*destination).running;
  release(*destination);
}

void retry_scheduler::release(key destination) {
  releasing_.push_back(destination);
  if (releasing_.size() > 1) return;
  for (; !releasing_.empty(); releasing_.pop_front()) {
    const auto found = destinations_.find(releasing_.front());
    if (found == destinations_.end()) continue;
    const auto starting = take_turns(found->first, found->second);
    if (found->second.running == 0 && !found->second.has_waiters()) destinations_.erase(found);
    for (const auto& turn : starting) turn.set(true);
  }
}

retry_scheduler::turns retry_scheduler::take_turns(key destination,
                                                   destination_state& state) const {
  const auto now = now_();
  while (!state.sleeping.empty() && state.sleeping.begin()->first <= now) {
    const auto woken = state.sleeping.extract(state.sleeping.begin());
    const auto& own = *woken.mapped().own;
    // Bad messages would trip the breaker again before the untried ones had their turn.
    const bool suspect = own.attempts != 0 && state.last.kind != failure_class::down;
    state.due.emplace(rank{suspect, own.arrival}, woken.mapped());
  }
  turns starting;
  const bool probing = state.probed();
  if (probing && now < state.next_probe) return starting;
  while (!state.due.empty() && state.running < (probing ? 1 : width_)) {
    const auto next = state.due.extract(probing ? next_probe(state) : state.due.begin());
    next.mapped().own->running_at = destination;
    next.mapped().own->is_probe = probing;
    ++state.running;
    starting.push_back(next.mapped().turn);
  }
  return starting;
}

auto retry_scheduler::next_probe(destination_state& state) -> due_waiters::iterator {
  // No message is to blame for an output that is down, so the oldest keeps its place.
  if (state.last.kind == failure_class::down) return state.due.begin();
  // The messages that have failed may all be bad, so an untried one tells more.
  const bool has_new = std::exchange(state.has_new_probe, false);
  const auto suspects = state.due.lower_bound({true, 0});
  if (suspects != state.due.begin()) {
    if (has_new) return std::prev(suspects);
    // Bad messages come in runs, so a neighbour of the last probe would tell little.
    thread_local std::minstd_rand random{std::random_device{}()};
    const auto count = std::distance(state.due.begin(), suspects);
    return std::next(state.due.begin(),
                     std::uniform_int_distribution<std::ptrdiff_t>{0, count - 1}(random));
  }
  auto next = state.due.upper_bound(state.last_probe);
  if (next == state.due.end()) next = state.due.begin();
  state.last_probe = next->first;
  return next;
}

void retry_scheduler::arm() {
  if (std::exchange(armed_, true)) return;
  loop_->after(cancellation_latency, [weak = std::weak_ptr{self_}] {
    if (const auto alive = weak.lock()) (*alive)->tick();
  });
}

void retry_scheduler::tick() {
  armed_ = false;
  turns revoked;
  const auto take_if_revoked = [&](const auto& entry) {
    const bool gone = entry.second.own->origin->revoked();
    if (gone) revoked.push_back(entry.second.turn);
    return gone;
  };
  std::vector<key> all;
  for (auto& [destination, state] : destinations_) {
    if (revocable_ != 0) {
      std::erase_if(state.sleeping, take_if_revoked);
      std::erase_if(state.due, take_if_revoked);
    }
    if (state.has_waiters()) arm();
    all.push_back(destination);
  }
  for (const auto destination : all) release(destination);
  for (const auto& turn : revoked) turn.set(false);
}

}  // namespace eddy
