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
  std::string digits(32, '0');
  auto* out = digits.data();
  for (const auto number : {issuer, serial}) {
#pragma GCC unroll 16
    for (unsigned shift = 64; shift != 0; shift -= 4) {
      *out++ = "0123456789abcdef"[(number >> (shift - 4)) & 15U];
    }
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
