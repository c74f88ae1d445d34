#include "plugins/lib/batching/ordered_batches.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/async/pause.hpp"

namespace eddy::batching {

void ordered_batches::add(members next) {
  for (const auto& one : next) {
    if (!shared_.first_lane) shared_.first_lane = one.lane();
    if (one.lane() != *shared_.first_lane) shared_.control->holds_several_lanes = true;
  }
  shared_.waiting.push_back({std::move(next)});
  advance(shared_);
}

bool ordered_batches::may_send(const queue& own) const {
  return !own.waiting.empty() && !own.pausing && !own.control->requested &&
         (!takes_turns_ || own.in_flight == 0);
}

void ordered_batches::advance(queue& own) {
  if (std::exchange(own.advancing, true)) return;
  for (;;) {
    if (own.control->requested && own.in_flight == 0) requeue(own);
    if (!may_send(own)) break;
    if (own.resume_at != instant{}) {
      wait_to_resume(own);
      continue;
    }
    auto next = std::move(own.waiting.front());
    own.waiting.pop_front();
    remove_revoked(next.all, loop_);
    if (!own.lane) divert(next.all);
    if (!next.all.empty()) send(own, std::move(next));
  }
  own.advancing = false;
  if (own.in_flight != 0 || !own.waiting.empty()) return;
  own.first_lane.reset();
  own.control->holds_several_lanes = false;
  if (const auto lane = own.lane) by_lane_.erase(*lane);
}

detached ordered_batches::send(queue& own, step next) {
  const auto number = ++steps_sent_;
  ++own.in_flight;
  if (next.alone) {
    auto sending = sender_.send_alone(std::move(next.all.front()));
    co_await sending;
  } else {
    auto sending = sender_.send(std::move(next.all), own.lane.value_or(0), own.control);
    if (auto rest = co_await sending; !rest.unfinished.empty()) {
      own.control->requested = true;
      own.returned.emplace(number, std::move(rest));
    }
  }
  --own.in_flight;
  advance(own);
}

detached ordered_batches::wait_to_resume(queue& own) {
  own.pausing = true;
  const auto first = own.waiting.front().all.front().job.origin;
  std::ignore = co_await pause(loop_, std::exchange(own.resume_at, {}) - clock::now(), *first);
  own.pausing = false;
  advance(own);
}

void ordered_batches::divert(members& all) {
  if (by_lane_.empty()) return;
  std::map<std::uint64_t, members> apart;
  for (auto& one : std::exchange(all, {})) {
    (by_lane_.contains(one.lane()) ? apart[one.lane()] : all).push_back(std::move(one));
  }
  for (auto& [lane, part] : apart) {
    auto& own = by_lane_.at(lane);
    own.waiting.push_back({std::move(part)});
    advance(own);
  }
}

void ordered_batches::requeue(queue& own) {
  const auto earlier = std::exchange(own.control, std::make_shared<recall>());
  own.control->holds_several_lanes = earlier->holds_several_lanes.load();
  std::set<std::uint64_t> lanes;
  // Members that came before a suspect must stay ahead of it, so they are sent alone too.
  bool alone = false;
  auto returned = std::exchange(own.returned, {});
  for (auto& [number, rest] : returned | std::views::reverse) {
    alone |= rest.suspect;
    for (auto& one : rest.unfinished | std::views::reverse) {
      const bool moves = alone && !own.lane;
      auto& to = moves ? by_lane_[one.lane()] : own;
      if (const auto delay = one.retry_after(); delay != duration{}) {
        to.resume_at = std::max(to.resume_at, from_now(delay));
      }
      if (moves) lanes.insert(to.lane.emplace(one.lane()));
      if (alone) {
        to.waiting.push_front({{}, true});
        to.waiting.front().all.push_back(std::move(one));
      }
    }
    if (!alone) own.waiting.push_front({std::move(rest.unfinished)});
  }
  for (const auto lane : lanes) advance(by_lane_.at(lane));
}

}  // namespace eddy::batching
