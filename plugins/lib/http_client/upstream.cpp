#include "plugins/lib/http_client/upstream.hpp"

#include <algorithm>

namespace eddy::http {
namespace {

constexpr metrics::family upstream_up{"eddy_upstream_up", metrics::kind::gauge,
                                      "1 while a server is healthy, and 0 while it is avoided."};
constexpr metrics::family upstream_failures{
    "eddy_upstream_failures_total", metrics::kind::counter,
    "Attempts that a server failed: no connection, no response or a 5xx."};

constexpr unsigned failures_to_eject = 5;
/// Each ejection in a row lasts one step longer, because a caller pays for trying the server again.
constexpr std::chrono::seconds ejection_step{10};
constexpr unsigned max_ejection_steps = 6;

}  // namespace

upstream::upstream(net::origin address, bool balanced, const plugin::host& here)
    : server{std::move(address)},
      balanced_{balanced},
      up_meter_{here.meter(upstream_up, {{"upstream", server.text()}})},
      failures_meter_{here.meter(upstream_failures, {{"upstream", server.text()}})} {
  update_gauge();
}

void upstream::record_response(unsigned status, const plugin::host& here) {
  mark_reachable(here);
  mark_responsive(here);
  if (status >= 500) return count_failure(clock::now(), here);
  if (consecutive_failures_ == 0) return;
  consecutive_failures_ = 0;
  ejections_ = 0;
}

void upstream::record_no_response(bool timed_out, instant now, const plugin::host& here) {
  mark_reachable(here);
  if (timed_out) {
    timed_out_ = true;
    quiet_ = true;
  }
  count_failure(now, here);
}

void upstream::count_failure(instant now, const plugin::host& here) {
  {
    const std::lock_guard lock{meters_mutex_};
    failures_meter_.add();
  }
  if (!balanced_ || ++consecutive_failures_ < failures_to_eject) return;
  auto ended = ejected_until_.load();
  const auto steps = std::min(ejections_ + 1, max_ejection_steps);
  if (now < ended || !ejected_until_.compare_exchange_strong(ended, now + steps * ejection_step)) {
    return;
  }
  ejections_ = steps;
  log_change(log::level::warn, "upstream keeps failing and is passed over for now", here);
}

bool upstream::record_unreachable(const std::string& why, instant now, const plugin::host& here) {
  {
    const std::lock_guard lock{meters_mutex_};
    failures_meter_.add();
  }
  auto reachable = never;
  if (!unreachable_since_.compare_exchange_strong(reachable, now)) return false;
  log_change(log::level::error, "upstream is unreachable", here, {{"error", why}});
  return true;
}

void upstream::record_health_check(bool failing, const plugin::host& here) {
  if (fails_health_check_.exchange(failing) == failing) return;
  log_change(failing ? log::level::error : log::level::info,
             failing ? "upstream fails its health check" : "upstream passes its health check",
             here);
}

void upstream::mark_reachable(const plugin::host& here) {
  if (unreachable_since() == never || unreachable_since_.exchange(never) == never) return;
  log_change(log::level::info, "upstream is reachable again", here);
}

void upstream::mark_responsive(const plugin::host& here) {
  if (!quiet_ && !timed_out_ && !unresponsive_) return;
  quiet_ = false;
  timed_out_ = false;
  if (unresponsive_.exchange(false)) log_change(log::level::info, "upstream responds again", here);
}

void upstream::mark_unresponsive(const plugin::host& here) {
  if (!quiet_ || unresponsive_.exchange(true)) return;
  log_change(log::level::error, "upstream does not respond", here);
}

void upstream::update_gauge() {
  const std::lock_guard lock{meters_mutex_};
  up_meter_.set(up() && !unresponsive_ && clock::now() >= ejected_until_.load() ? 1 : 0);
}

void upstream::log_change(log::level severity, std::string_view text, const plugin::host& here,
                          named_values fields) {
  update_gauge();
  fields.emplace(fields.begin(), "upstream", server.text());
  here.log(severity, text, nullptr, std::move(fields));
}

}  // namespace eddy::http
