#include "core/semaphore.hpp"

namespace eddy {

semaphore::permit semaphore::try_acquire() {
  auto wanted = wanted_.load(std::memory_order_relaxed);
  do {
    if (wanted >= places_) return nullptr;
  } while (!wanted_.compare_exchange_weak(wanted, wanted + 1));
  return permit{this};
}

future<semaphore::permit> semaphore::acquire(scheduler& home) {
  const promise<permit> turn;
  const std::lock_guard lock{mutex_};
  if (full()) {
    turn.set(nullptr);
  } else if (wanted_++ < places_) {
    turn.set(this);
  } else {
    waiting_.push_back({&home, turn});
  }
  return turn.get_future();
}

void semaphore::release() {
  if (wanted_-- <= places_) return;
  const std::lock_guard lock{mutex_};
  const auto next = std::move(waiting_.front());
  waiting_.pop_front();
  next.home->post([this, turn = next.turn] { turn.set(this); });
}

}  // namespace eddy
