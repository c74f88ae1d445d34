#include "plugins/lib/http_server/failure_limiter.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

#include "core/telemetry/pipeline_log.hpp"

namespace eddy::guards {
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

duration failure_limiter::record(const std::string& ip, std::string_view user, bool failed) {
  const auto now = clock::now();
  if (!failed && now >= limiting_until_.load()) return duration::zero();
  auto pair = std::string{user} + ':' + network_of(ip);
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
    limiting_until_ = std::max(limiting_until_.load(), now + wait + cost_of_failure);
  }
  return duration::zero();
}

void log_failed_login(std::string_view pipeline, std::string_view route, std::string_view user,
                      std::string_view reason, const exchange& call) {
  named_values fields{{"error", std::string{reason}},
                      {"route", std::string{route}},
                      {"remote_ip", call.request->remote_ip},
                      {"request_id", call.id.text()}};
  if (!user.empty()) fields.emplace_back("user", user);
  log::write_for(pipeline, log::level::warn, "authentication failed", std::move(fields));
}

}  // namespace eddy::guards
