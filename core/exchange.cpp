#include "core/exchange.hpp"

#include <random>

#include <fmt/compile.h>

#include "core/run_state.hpp"

namespace eddy {

request_id request_id::next() {
  // Each thread counts on from 128 random bits, so no two issuers meet and none takes a lock.
  thread_local request_id last = [] {
    std::random_device entropy;
    std::uniform_int_distribution<std::uint64_t> any;
    return request_id{any(entropy), any(entropy)};
  }();
  ++last.serial;
  return last;
}

std::string request_id::text() const {
  return fmt::format(FMT_COMPILE("{:016x}{:016x}"), issuer, serial);
}

exchange::~exchange() { delete notes_.load(std::memory_order_acquire); }

run_state& exchange::notes() const {
  auto* known = notes_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto fresh = std::make_unique<run_state>();
  return notes_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

const policy& policy::defaults() {
  static const policy rules;
  return rules;
}

}  // namespace eddy
