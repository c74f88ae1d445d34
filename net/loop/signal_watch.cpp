#include "net/loop/signal_watch.hpp"

#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>

namespace eddy::net {

struct signal_watch::state {
  executor* home;
  std::function<void(int)> handler;
  boost::asio::thread_pool thread{1};
  boost::asio::signal_set watched{thread};

  void await() {
    watched.async_wait([this](boost::system::error_code cancelled, int signal) {
      if (cancelled) return;
      home->post([notify = handler, signal] { notify(signal); });
      await();
    });
  }
};

signal_watch::signal_watch(executor& home, std::initializer_list<int> signals,
                           std::function<void(int)> handler)
    : state_{std::make_unique<state>(&home, std::move(handler))} {
  for (const int signal : signals) state_->watched.add(signal);
  state_->await();
}

signal_watch::~signal_watch() {
  state_->thread.stop();
  state_->thread.join();
}

}  // namespace eddy::net
