#include "plugins/lib/http_server/failure_limiter.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

#include "core/telemetry/pipeline_log.hpp"

namespace eddy::guards {
namespace {

constexpr duration refill_interval = std::chrono::seconds{6};
constexpr int max_burst = 10;
constexpr std::size_t max_keys_per_generation = 16'384;

/// Returns an IPv4 address unchanged, and the /64 of an IPv6 address, since one host can send from
/// a whole /64.
std::string network_of(const std::string& ip) {
  std::array<char, sizeof(in6_addr)> address{};
  if (::inet_pton(AF_INET6, ip.c_str(), address.data()) != 1) return ip;
  return {address.data(), address.size() / 2};
}

}  // namespace

duration failure_limiter::record(const std::string& ip, std::string_view user, bool failed) {
  const auto now = clock::now();
  if (!failed && now >= limiting_until_.load()) return duration::zero();
  auto key = std::string{user} + ':' + network_of(ip);
  auto& [mutex, recent, older] = buckets_.get([] { return buckets{}; });
  const std::lock_guard lock{mutex};
  auto full_at = now;
  for (const auto* known : {&recent, &older}) {
    if (const auto found = known->find(key); found != known->end()) {
      full_at = std::max(full_at, found->second);
    }
  }
  const auto wait = full_at - now - (max_burst - 1) * refill_interval;
  if (wait > duration::zero()) return wait;
  if (failed) {
    if (recent.size() == max_keys_per_generation) older = std::exchange(recent, {});
    recent[std::move(key)] = full_at + refill_interval;
    limiting_until_ = std::max(limiting_until_.load(), now + wait + refill_interval);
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
