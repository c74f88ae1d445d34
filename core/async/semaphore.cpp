#include "core/async/semaphore.hpp"

namespace eddy {

semaphore::permit semaphore::try_acquire() {
  auto wanted = wanted_.load(std::memory_order_relaxed);
  do {
    if (wanted >= places_) return nullptr;
  } while (!wanted_.compare_exchange_weak(wanted, wanted + 1));
  return permit{this};
}

future<semaphore::permit> semaphore::acquire(scheduler& home, const cancellation* cancelled) {
  waiter self{&home};
  {
    const std::lock_guard lock{mutex_};
    if (full() || (cancelled != nullptr && cancelled->fired())) co_return nullptr;
    if (wanted_++ < places_) co_return permit{this};
    self.place = waiting_.insert(waiting_.end(), &self);
  }
  std::optional<cancellation::watch> watch;
  if (cancelled != nullptr) {
    watch.emplace(*cancelled, [&] {
      if (leave_queue(self)) self.turn.set(nullptr);
    });
  }
  co_return co_await self.turn.get_future();
}

bool semaphore::leave_queue(waiter& leaver) {
  const std::lock_guard lock{mutex_};
  if (!leaver.place) return false;
  // If the demand fits the capacity, a concurrent `release` is about to wake each queued waiter.
  auto wanted = wanted_.load();
  do {
    if (wanted <= places_) return false;
  } while (!wanted_.compare_exchange_weak(wanted, wanted - 1));
  waiting_.erase(*leaver.place);
  return true;
}

void semaphore::release() {
  if (wanted_-- <= places_) return;
  const std::lock_guard lock{mutex_};
  auto& next = *waiting_.front();
  waiting_.pop_front();
  next.place.reset();
  next.home->post([this, &next] { next.turn.set(this); });
}

}  // namespace eddy
