#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "core/async/scheduler.hpp"
#include "core/base/time.hpp"
#include "net/loop/admission_limiter.hpp"
#include "net/loop/io_batch.hpp"
#include "net/loop/kernel_pipe.hpp"
#include "net/loop/poller.hpp"
#include "net/loop/signal_watch.hpp"
#include "net/loop/thread_pool.hpp"
#include "net/loop/timer.hpp"

namespace eddy::net {

/// A shard's event loop, on epoll. Every class in `net` needs this kind of scheduler, and is used
/// only on its thread.
///
/// A turn is one `epoll_wait`, then the sockets and timers that are ready, then the posted tasks.
/// Asio's loop is not used, since it makes a system call for each wait on a socket, and another
/// between rounds of tasks.
class event_loop final : public scheduler {
 public:
  event_loop(executor& workers, executor& blocking_pool);
  ~event_loop() override;

  static event_loop& of(scheduler& loop) { return static_cast<event_loop&>(loop); }

  /// Runs on the calling thread until `stop`.
  void run();
  /// Safe from any thread.
  void stop();
  bool runs_this_thread() const { return running == this; }

  void post(std::function<void()> task) override;
  void after(duration delay, std::function<void()> task) override;
  executor& workers() override { return *workers_; }
  executor& blocking_pool() override { return *blocking_pool_; }

  /// Calls `handler` on this loop, each time the process gets one of `signals`.
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
    signals_.emplace(*this, signals, std::move(handler));
  }

  poller& sockets() { return sockets_; }
  timer_queue& timers() { return timers_; }
  io_batch& batched_io() { return write_batched_; }
  kernel_pipe& pipe() { return pipe_; }
  admission_limiter& admission() { return admission_; }

 private:
  using tasks = std::vector<std::function<void()>>;

  bool run_posted();

  static inline thread_local const event_loop* running = nullptr;

  executor* workers_;
  executor* blocking_pool_;
  poller sockets_;
  timer_queue timers_{sockets_};
  io_batch write_batched_;
  kernel_pipe pipe_;
  admission_limiter admission_;
  watched_descriptor wakeup_fd_;
  std::atomic<bool> stopped_ = false;

  std::mutex mutex_;
  tasks posted_;
  /// Whether the loop may be blocked in `epoll_wait`, so that `post` must wake it.
  bool sleeping_ = false;
  tasks taken_;
  std::optional<signal_watch> signals_;
};

}  // namespace eddy::net
