#include "net/loop/thread_pool.hpp"

#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace eddy::net {

struct thread_pool::state {
  unsigned size = 0;
  std::once_flag started;
  std::optional<boost::asio::thread_pool> threads;
};

thread_pool::thread_pool(unsigned threads) : state_{std::make_unique<state>()} {
  state_->size = threads;
}

thread_pool::~thread_pool() { join(); }

void thread_pool::post(std::function<void()> task) {
  std::call_once(state_->started, [this] { state_->threads.emplace(state_->size); });
  boost::asio::post(*state_->threads, std::move(task));
}

void thread_pool::join() {
  if (state_->threads) state_->threads->join();
}

}  // namespace eddy::net
