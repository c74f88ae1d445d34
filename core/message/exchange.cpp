#include "core/message/exchange.hpp"

#include <random>

#include "core/message/backlog_entry.hpp"
#include "core/message/exchange_state.hpp"

namespace eddy {

request_id request_id::next() {
  // Each thread counts up from 128 random bits, so IDs do not collide and need no lock.
  thread_local request_id last = [] {
    std::random_device entropy;
    std::uniform_int_distribution<std::uint64_t> any;
    return request_id{any(entropy), any(entropy)};
  }();
  ++last.serial;
  return last;
}

std::string request_id::text() const {
  constexpr std::size_t half = 16;
  std::string digits(2 * half, '0');
  auto* end = digits.data();
  for (auto number : {issuer, serial}) {
    end += half;
    for (auto* digit = end; number != 0; number >>= 4U) *--digit = "0123456789abcdef"[number & 15U];
  }
  return digits;
}

exchange::~exchange() { delete state_.load(std::memory_order_acquire); }

bool exchange::unordered() const { return entry && !entry->ordered(); }

exchange_state& exchange::state() const {
  auto* known = state_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto fresh = std::make_unique<exchange_state>();
  return state_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

const pipeline_policy& pipeline_policy::defaults() {
  static const pipeline_policy policy;
  return policy;
}

}  // namespace eddy
