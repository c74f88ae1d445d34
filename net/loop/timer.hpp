#pragma once

#include <functional>
#include <map>
#include <utility>

#include "core/async/scheduler.hpp"
#include "core/base/recycled.hpp"
#include "core/base/time.hpp"
#include "net/loop/poller.hpp"

namespace eddy::net {

/// All the timers of one event loop, behind a single timerfd.
class timer_queue {
  using entries =
      std::multimap<instant, std::function<void()>, std::less<>,
                    recycling_allocator<std::pair<const instant, std::function<void()>>>>;

 public:
  using entry = entries::iterator;

  explicit timer_queue(poller& sockets);
  timer_queue(const timer_queue&) = delete;
  timer_queue& operator=(const timer_queue&) = delete;
  ~timer_queue() { clear(); }

  entry add(instant due, std::function<void()> task);
  /// The entry's task must not have started.
  void remove(entry unwanted) { entries_.erase(unwanted); }
  void clear();

 private:
  void run_due();
  void arm_at(instant due);

  watched_descriptor timer_fd_;
  instant fires_at_ = never;
  entries entries_;
};

/// A deadline that is cheap to move, since the queue is updated only when it moves earlier. Use and
/// destroy it on the loop's thread, before the loop ends.
class timer {
 public:
  /// `on_due` may destroy the timer.
  timer(scheduler& loop, std::function<void()> on_due);
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  ~timer() { disarm(); }

  void set(instant due) {
    due_ = due;
    if (due < armed_for_) arm();
  }
  void cancel() { due_ = never; }

 private:
  void arm();
  void disarm();
  void fire();

  instant due_ = never;
  instant armed_for_ = never;
  timer_queue* queue_;
  timer_queue::entry entry_;
  std::function<void()> on_due_;
};

}  // namespace eddy::net
