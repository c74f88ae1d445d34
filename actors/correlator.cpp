#include "actors/correlator.hpp"

namespace eddy::actors {

future<outcome> correlator::ask(caf::actor self, const caf::actor& receiver, delivery&& job) {
  if (free_places_.empty()) {
    places_.emplace_back();
    free_places_.push_back(places_.size() - 1);
  }
  const correlation_number number{++last_serial_, free_places_.back()};
  free_places_.pop_back();
  auto& asked = places_[number.place];
  asked.serial = number.serial;
  auto answer = asked.answer.emplace().get_future();
  tell(receiver, deliver{{std::move(self), number}, std::move(job)});
  return answer;
}

handled correlator::settle(delivered& reply) {
  auto& asked = places_[reply.number.place];
  if (asked.serial != reply.number.serial) return {};
  free_places_.push_back(reply.number.place);
  // Whoever waits may ask again at once.
  if (const auto waiting = std::exchange(asked, {}).answer) waiting->set(std::move(reply.ended));
  return {};
}

void correlator::fail_all(const error& cause) {
  const auto latest = last_serial_;
  for (std::size_t place = 0; place < places_.size(); ++place) {
    const auto serial = places_[place].serial;
    if (serial == 0 || serial > latest) continue;
    delivered failure{{serial, place}, outcome::failed(cause)};
    settle(failure);
  }
}

}  // namespace eddy::actors
