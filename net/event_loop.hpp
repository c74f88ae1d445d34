#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "core/scheduler.hpp"
#include "core/time.hpp"

namespace eddy::net {

class poller;

/// Threads that start with the first task. Destruction waits for the tasks already posted.
class thread_pool final : public executor {
 public:
  explicit thread_pool(unsigned threads);
  ~thread_pool() override;

  void post(std::function<void()> task) override;

  /// Waits for the tasks already posted, and runs no more.
  void join();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

/// The only kind of scheduler that this layer's classes accept. They are used on its thread alone.
class event_loop final : public scheduler {
 public:
  event_loop(executor& workers, executor& waiters);
  ~event_loop() override;

  /// Runs on the calling thread until `stop`.
  void run();
  /// Safe from any thread.
  void stop();
  bool runs_this_thread() const;

  void post(std::function<void()> task) override;
  void after(duration delay, std::function<void()> task) override;
  executor& workers() override { return *workers_; }
  executor& waiters() override { return *waiters_; }

  /// Calls `handler` here, each time the process gets one of `signals`.
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

  poller& sockets();

 private:
  friend class timer;
  struct state;

  std::unique_ptr<state> state_;
  executor* workers_;
  executor* waiters_;
};

/// A deadline that is cheap to move: the loop hears of it only when it comes closer.
class timer {
 public:
  timer(scheduler& loop, std::function<void()> on_due);
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  ~timer();

  void set(instant due);
  void cancel() { set(never); }

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace eddy::net
