#include "net/loop/admission_limiter.hpp"

namespace eddy::net {
namespace {

constexpr std::size_t max_per_turn = 32;

}  // namespace

bool admission_limiter::try_pass() {
  if (anyone_waits() || passed_ == max_per_turn) return false;
  ++passed_;
  return true;
}

future<void> admission_limiter::wait() { return waiting_.emplace_back().get_future(); }

void admission_limiter::next_turn() {
  for (passed_ = 0; anyone_waits() && passed_ < max_per_turn;) {
    ++passed_;
    const auto next = waiting_.front();
    waiting_.pop_front();
    next.set();
  }
}

}  // namespace eddy::net
