#include "net/loop/timer.hpp"

#include <vector>

#include <sys/timerfd.h>

#include "net/loop/event_loop.hpp"

namespace eddy::net {

timer_queue::timer_queue(poller& sockets)
    : timer_fd_{
          sockets,
          opened(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "timerfd_create"),
          [this](readiness) { run_due(); }} {
  timer_fd_.await(readiness::readable);
}

// A task may own a timer, which removes its own entry when destroyed. So the entries must stay
// while the tasks are destroyed.
void timer_queue::clear() {
  std::vector<std::function<void()>> unrun;
  for (auto& [due, task] : entries_) unrun.push_back(std::exchange(task, nullptr));
}

timer_queue::entry timer_queue::add(instant due, std::function<void()> task) {
  if (due < fires_at_) arm_at(due);
  // Most deadlines are the same span from now, so a new one usually goes last.
  return entries_.emplace_hint(entries_.end(), due, std::move(task));
}

void timer_queue::run_due() {
  // The count is fixed first, so that tasks that add due tasks cannot starve the sockets.
  const auto now = clock::now();
  for (auto left = entries_.size(); left != 0 && !entries_.empty(); --left) {
    if (entries_.begin()->first > now) break;
    entries_.extract(entries_.begin()).mapped()();
  }
  arm_at(entries_.empty() ? never : entries_.begin()->first);
  timer_fd_.await(readiness::readable);
}

// Setting it also makes the descriptor unreadable again.
void timer_queue::arm_at(instant due) {
  fires_at_ = due;
  itimerspec when{};
  if (due != never) {
    // Zero would switch it off.
    const auto since_start = std::max(due.time_since_epoch(), duration{1});
    const auto whole = std::chrono::floor<std::chrono::seconds>(since_start);
    when.it_value = {whole.count(), (since_start - whole).count()};
  }
  ::timerfd_settime(timer_fd_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

timer::timer(scheduler& loop, std::function<void()> on_due)
    : queue_{&event_loop::of(loop).timers()}, on_due_{std::move(on_due)} {}

void timer::arm() {
  disarm();
  entry_ = queue_->add(due_, [this] { fire(); });
  armed_for_ = due_;
}

void timer::disarm() {
  if (std::exchange(armed_for_, never) != never) queue_->remove(entry_);
}

void timer::fire() {
  armed_for_ = never;
  if (due_ == never) return;
  if (clock::now() < due_) return arm();
  due_ = never;
  const auto notify = on_due_;
  notify();
}

}  // namespace eddy::net
