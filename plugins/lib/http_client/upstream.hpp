#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "core/base/usage_counter.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/host.hpp"
#include "net/http/url.hpp"

namespace eddy::http {

/// The `ejection` field.
struct ejection_policy {
  unsigned failures = 5;
  duration length = std::chrono::seconds{10};

  static void describe(config::spec<ejection_policy>& spec);
};

/// A server as the config lists it.
struct server_entry {
  net::origin url;
  unsigned weight = 1;
};

/// One upstream server, with the load and health that all shards have observed. It logs each change
/// of health, and keeps the server's metrics.
///
/// A call that succeeds only reads this state. Only failures and recoveries take the lock.
class upstream : public std::enable_shared_from_this<upstream> {
 public:
  upstream(server_entry listed, const ejection_policy& ejection, const plugin::host& here);

  const net::origin server;
  const std::string name;
  const unsigned weight;
  /// Failures eject a server only while it is balanced with others.
  std::atomic<bool> balanced = false;
  /// Set once its name no longer has this address. Its probes then end.
  std::atomic<bool> retired = false;
  usage_counter in_flight;
  /// The calls that wait for the head of a response.
  std::atomic<unsigned> unanswered = 0;
  /// Whether `upstream_set::watch` is running for it.
  std::atomic<bool> watched = false;
  /// Whether a probe is finding out if the server still responds.
  std::atomic<bool> probing = false;

  /// False if the server is unreachable, fails its health check, or is hung.
  bool up() const {
    return unreachable_since() == never && !fails_health_check_ && !(unresponsive_ && timed_out_);
  }

  /// Whether it has responded to nothing, not even to a probe. It may be hung, or only busy.
  bool unresponsive() const { return unresponsive_; }

  /// Whether another server that is up should be preferred.
  bool avoided(instant now) const { return unresponsive_ || timed_out_ || ejected(now); }

  bool ejected(instant now) const { return now < ejected_until_.load(); }

  /// When connecting first failed. It is `never` while the server is reachable.
  instant unreachable_since() const { return unreachable_since_; }

  /// Records the response to a call.
  void record_response(unsigned status, const plugin::host& here);
  /// Records a call that was sent and got no response.
  void record_no_response(bool timed_out, instant now, const plugin::host& here);
  /// Records a failure to connect. Returns true if the server was reachable until `now`.
  bool record_unreachable(const std::string& why, instant now, const plugin::host& here);
  void record_health_check(bool failing, const plugin::host& here);

  void mark_reachable(const plugin::host& here);
  void mark_responsive(const plugin::host& here);
  /// Records a probe that timed out. It has no effect if the server has responded since the last
  /// `watch_for_response`.
  void mark_unresponsive(const plugin::host& here);

  /// Returns whether the server has responded to anything since the last call of this function.
  bool watch_for_response() { return !quiet_.exchange(true); }
  bool quiet() const { return quiet_; }

  /// Brings `eddy_upstream_up` up to date. An ejection ends without any event that would do so.
  void update_gauge();

 private:
  void count_failure(instant now, const plugin::host& here);
  void log_change(log::level severity, std::string_view text, const plugin::host& here,
                  named_values fields = {});

  const ejection_policy ejection_;
  std::atomic<instant> unreachable_since_ = never;
  std::atomic<bool> fails_health_check_ = false;
  /// Any response clears these three. A busy server can leave a probe unanswered, and a slow path
  /// can make a call time out. Only both together mean that the server is hung.
  std::atomic<bool> quiet_ = false;
  std::atomic<bool> unresponsive_ = false;
  std::atomic<bool> timed_out_ = false;
  std::atomic<unsigned> consecutive_failures_ = 0;
  /// How often the server has been ejected since its last success.
  std::atomic<unsigned> ejections_ = 0;
  std::atomic<instant> ejected_until_ = instant{};

  /// A meter takes one writer at a time.
  std::mutex meters_mutex_;
  metrics::meter up_meter_;
  metrics::meter failures_meter_;
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::net::origin> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, net::origin& out, context& ctx);
};

template <>
struct eddy::config::codec<eddy::http::server_entry> {
  static value_type type() { return {.name = "server"}; }
  static bool read(const node& source, http::server_entry& out, context& ctx);
};
