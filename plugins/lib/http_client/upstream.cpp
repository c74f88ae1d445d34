#include "plugins/lib/http_client/upstream.hpp"

#include <algorithm>

namespace eddy::http {
namespace {

constexpr metrics::family upstream_up{"eddy_upstream_up", metrics::kind::gauge,
                                      "1 while a server is healthy, and 0 while it is avoided."};
constexpr metrics::family upstream_failures{
    "eddy_upstream_failures_total", metrics::kind::counter,
    "Attempts that a server failed: no connection, no response or a 5xx."};

/// Each ejection in a row lasts one step longer, because a caller pays for trying the server again.
constexpr unsigned max_ejection_steps = 6;

struct weighted_server : server_entry {
  static void describe(config::spec<weighted_server>& spec) {
    spec.field("url", &weighted_server::url, "The server.").required();
    spec.field("weight", &weighted_server::weight, "Its share of the calls.").min(1).max(1000);
  }
};

}  // namespace

void ejection_policy::describe(config::spec<ejection_policy>& spec) {
  spec.field("failures", &ejection_policy::failures,
             "How many 5xx or missing responses in a row eject a server. 0 ejects none.");
  spec.field("duration", &ejection_policy::length,
             "How long a first ejection lasts. Each further one in a row adds as much, up to six "
             "times.")
      .min(duration{std::chrono::milliseconds{1}})
      .max(duration{std::chrono::hours{24}});
}

upstream::upstream(server_entry listed, const ejection_policy& ejection, const plugin::host& here)
    : server{std::move(listed.url)},
      name{server.text()},
      weight{listed.weight},
      ejection_{ejection},
      up_meter_{here.meter(upstream_up, {{"upstream", name}})},
      failures_meter_{here.meter(upstream_failures, {{"upstream", name}})} {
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
  if (!balanced || ejection_.failures == 0 || ++consecutive_failures_ < ejection_.failures) return;
  auto ended = ejected_until_.load();
  const auto steps = std::min(ejections_ + 1, max_ejection_steps);
  if (now < ended ||
      !ejected_until_.compare_exchange_strong(ended, now + steps * ejection_.length)) {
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
  fields.emplace(fields.begin(), "upstream", name);
  here.log(severity, text, nullptr, std::move(fields));
}

}  // namespace eddy::http

namespace eddy::config {

bool codec<net::origin>::read(const node& source, net::origin& out, context& ctx) {
  constexpr std::string_view http2_prefix = "h2c+";
  const bool h2c = source.text.starts_with(http2_prefix);
  const auto peer = source.text.substr(h2c ? http2_prefix.size() : 0);
  if (const auto path = net::unix_path(peer)) {
    const auto checked = net::unix_socket_address(*path);
    if (!checked) ctx.error(source, checked.error().summary);
    out = {.address = {"127.0.0.1", 80}, .authority = "localhost", .peer = peer, .h2c = h2c};
    return checked.has_value();
  }
  const auto parsed = net::parse_url(source.text);
  if (!parsed || parsed->target != "/" || parsed->userinfo) {
    return ctx.mismatch(source, "a scheme, host and port", "write http://10.0.0.1:8080");
  }
  out = parsed->server;
  return true;
}

bool codec<http::server_entry>::read(const node& source, http::server_entry& out, context& ctx) {
  if (!source.is_map()) return config::read(source, out.url, ctx);
  http::weighted_server fields;
  const bool valid = config::read(source, fields, ctx);
  out = {fields.url, fields.weight};
  return valid;
}

}  // namespace eddy::config
