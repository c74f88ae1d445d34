#include "net/event_loop.hpp"

#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>

#include "net/poller.hpp"

namespace eddy::net {

namespace asio = boost::asio;
using boost::system::error_code;
// Naming the executor's type spares every operation a virtual call.
using io_executor = asio::io_context::executor_type;
using asio_timer = asio::basic_waitable_timer<clock, asio::wait_traits<clock>, io_executor>;

struct thread_pool::state {
  unsigned size = 0;
  std::once_flag started;
  std::optional<asio::thread_pool> threads;
};

thread_pool::thread_pool(unsigned threads) : state_{std::make_unique<state>()} {
  state_->size = threads;
}

thread_pool::~thread_pool() { join(); }

void thread_pool::post(std::function<void()> task) {
  std::call_once(state_->started, [this] { state_->threads.emplace(state_->size); });
  asio::post(*state_->threads, std::move(task));
}

void thread_pool::join() {
  if (state_->threads) state_->threads->join();
}

struct event_loop::state {
  // First, since handlers that never ran may still own sockets.
  poller sockets;
  // Descriptors stay on one thread and need no locks; `post` keeps its own.
  asio::io_context io{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::posix::basic_stream_descriptor<io_executor> any_socket{io.get_executor(),
                                                               ::dup(sockets.descriptor())};
  std::list<asio::signal_set> signals;

  /// Between two rounds, timers and the tasks that the first one posted get their turn.
  void serve_sockets() {
    if (sockets.dispatch()) return asio::post(io, [this] { serve_sockets(); });
    any_socket.async_wait(asio::posix::descriptor_base::wait_read,
                          [this](error_code) { serve_sockets(); });
  }

  static state& of(scheduler& loop) { return *static_cast<event_loop&>(loop).state_; }

  static void deliver(asio::signal_set& set, std::function<void(int)> handler) {
    set.async_wait([&set, handler = std::move(handler)](error_code cancelled, int signal) mutable {
      if (cancelled) return;
      handler(signal);
      deliver(set, std::move(handler));
    });
  }
};

event_loop::event_loop(executor& workers, executor& waiters)
    : state_{std::make_unique<state>()}, workers_{&workers}, waiters_{&waiters} {}

event_loop::~event_loop() = default;

void event_loop::run() {
  post([this] { state_->serve_sockets(); });
  state_->io.run();
}

poller& event_loop::sockets() { return state_->sockets; }

void event_loop::stop() { state_->io.stop(); }

bool event_loop::runs_this_thread() const {
  return state_->io.get_executor().running_in_this_thread();
}

void event_loop::post(std::function<void()> task) { asio::post(state_->io, std::move(task)); }

void event_loop::after(duration delay, std::function<void()> task) {
  auto alarm = std::make_shared<asio_timer>(state_->io.get_executor(), from_now(delay));
  alarm->async_wait([alarm, task = std::move(task)](error_code) { task(); });
}

void event_loop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  auto& set = state_->signals.emplace_back(state_->io);
  for (const int signal : signals) set.add(signal);
  state::deliver(set, std::move(handler));
}

struct timer::state : std::enable_shared_from_this<state> {
  state(asio::io_context& io, std::function<void()> callback)
      : alarm{io.get_executor()}, on_due{std::move(callback)} {}

  void arm() {
    armed_for = due;
    alarm.expires_at(due);
    alarm.async_wait([self = shared_from_this()](error_code replaced) {
      if (!replaced) self->ring();
    });
  }

  void ring() {
    armed_for = never;
    if (due == never) return;
    if (clock::now() < due) return arm();
    due = never;
    on_due();
  }

  asio_timer alarm;
  std::function<void()> on_due;
  instant due = never;
  instant armed_for = never;
};

timer::timer(scheduler& loop, std::function<void()> on_due)
    : state_{std::make_shared<state>(event_loop::state::of(loop).io, std::move(on_due))} {}

timer::~timer() {
  state_->due = never;
  try {
    state_->alarm.cancel();
  } catch (const boost::system::system_error&) {  // NOLINT(bugprone-empty-catch): it rings idly
  }
}

void timer::set(instant due) {
  state_->due = due;
  if (due < state_->armed_for) state_->arm();
}

}  // namespace eddy::net
