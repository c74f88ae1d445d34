#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "core/plugin/host.hpp"

namespace eddy {

/// Whether a component's service, such as Redis or a database, is known to be down. It logs each
/// change, and keeps `eddy_service_down`. All shards share one, and any thread may call it.
class service_health {
 public:
  /// How a kind of service is named in the log, and in the gauge's `service` label.
  struct names {
    std::string_view in_log;
    std::string_view label;
  };

  explicit service_health(names service) : service_{service} {}

  /// Call it before the first report. Later calls have no effect.
  void open(const plugin::identity& owner, const plugin::pipeline_context& pipeline);

  bool is_down() const { return down_; }
  /// Returns the last failure, as `fault::unavailable`, while the service is down.
  std::optional<error> failure() const;

  void report_up();
  /// Returns whether that is a change. The summary of `cause` is logged.
  bool report_down(error cause);

  /// For when nothing watches the service any more. Returns whether it was down.
  bool forget_failure();

  /// Logs a line about the component, with the summary of any `cause`.
  void log(log::level severity, std::string_view text, const error* cause) const;

 private:
  names service_;
  std::once_flag opened_;
  /// Copies, because a connection can outlive its pipeline.
  std::string pipeline_name_;
  plugin::identity owner_;

  std::atomic<bool> down_ = false;
  mutable std::mutex mutex_;
  error cause_;
  metrics::meter gauge_;
};

}  // namespace eddy
