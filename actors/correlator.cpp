#include "actors/correlator.hpp"

#include <caf/actor_cast.hpp>

namespace eddy::actors {

correlator::pending correlator::send(const caf::actor& receiver, delivery&& job) {
  if (free_slots_.empty()) {
    slots_.emplace_back();
    free_slots_.push_back(slots_.size() - 1);
  }
  const correlation_number number{++last_serial_, free_slots_.back()};
  free_slots_.pop_back();
  auto& taken = slots_[number.slot];
  taken.serial = number.serial;
  pending sent{number, taken.waiter.emplace().get_future()};
  tell(receiver, deliver{{caf::actor_cast<caf::actor>(owner_), number}, std::move(job)});
  return sent;
}

handled correlator::complete(delivered& reply) {
  auto& taken = slots_[reply.number.slot];
  if (taken.serial != reply.number.serial) return {};
  // The slot is freed first, since the waiter may send again as soon as it resumes.
  free_slots_.push_back(reply.number.slot);
  if (const auto waiter = std::exchange(taken, {}).waiter) waiter->set(std::move(reply.ended));
  return {};
}

void correlator::cancel(correlation_number number, error cause) {
  delivered failure{number, outcome::failed(std::move(cause))};
  complete(failure);
}

}  // namespace eddy::actors
