#include "plugins/users/failure_limiter.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

namespace eddy::users {
namespace {

constexpr duration cost_of_failure = std::chrono::seconds{6};
constexpr int failures_at_once = 10;
constexpr std::size_t pairs_in_a_generation = 16'384;

/// One IPv6 host has a whole /64 to send from.
std::string network_of(const std::string& ip) {
  std::array<char, sizeof(in6_addr)> address{};
  if (::inet_pton(AF_INET6, ip.c_str(), address.data()) != 1) return ip;
  return {address.data(), address.size() / 2};
}

}  // namespace

duration failure_limiter::record(const std::string& ip, std::string_view client_id, bool failed) {
  auto pair = std::string{client_id} + ' ' + network_of(ip);
  const auto now = clock::now();
  const std::lock_guard lock{mutex_};
  auto paid_off = now;
  for (const auto* known : {&recent_, &older_}) {
    if (const auto debt = known->find(pair); debt != known->end()) {
      paid_off = std::max(paid_off, debt->second);
    }
  }
  const auto wait = paid_off - now - (failures_at_once - 1) * cost_of_failure;
  if (wait > duration::zero()) return wait;
  if (failed) {
    if (recent_.size() == pairs_in_a_generation) older_ = std::exchange(recent_, {});
    recent_[std::move(pair)] = paid_off + cost_of_failure;
  }
  return duration::zero();
}

}  // namespace eddy::users
