#include "core/async/semaphore.hpp"

namespace eddy {

semaphore::permit semaphore::try_acquire() {
  auto demand = demand_.load(std::memory_order_relaxed);
  do {
    if (demand >= capacity_) return nullptr;
  } while (!demand_.compare_exchange_weak(demand, demand + 1));
  return permit{this};
}

future<semaphore::permit> semaphore::acquire(scheduler& home, const cancellation* cancelled) {
  waiter self{&home};
  {
    const std::lock_guard lock{mutex_};
    if (full() || (cancelled != nullptr && cancelled->fired())) co_return nullptr;
    if (demand_++ < capacity_) co_return permit{this};
    self.position = waiting_.insert(waiting_.end(), &self);
  }
  std::optional<cancellation::watch> watch;
  if (cancelled != nullptr) {
    watch.emplace(*cancelled, [&] {
      if (leave_queue(self)) self.granted.set(nullptr);
    });
  }
  co_return co_await self.granted.get_future();
}

bool semaphore::leave_queue(waiter& queued) {
  const std::lock_guard lock{mutex_};
  if (!queued.position) return false;
  // If the demand fits the capacity, a concurrent `release` is about to wake each queued waiter.
  auto demand = demand_.load();
  do {
    if (demand <= capacity_) return false;
  } while (!demand_.compare_exchange_weak(demand, demand - 1));
  waiting_.erase(*queued.position);
  return true;
}

void semaphore::release() {
  if (demand_-- <= capacity_) return;
  const std::lock_guard lock{mutex_};
  auto& next = *waiting_.front();
  waiting_.pop_front();
  next.position.reset();
  next.home->post([this, &next] { next.granted.set(this); });
}

}  // namespace eddy
