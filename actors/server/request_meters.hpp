#pragma once

#include <map>
#include <memory>

#include "actors/server/access_log.hpp"
#include "actors/server/recent_runs.hpp"
#include "core/http/grpc.hpp"
#include "core/plugin/host.hpp"

namespace eddy::actors {

/// The request metrics and the access log of one route, on one shard.
class request_meters {
 public:
  request_meters(scheduler& loop, std::shared_ptr<const plugin::pipeline_context> pipeline,
                 plugin::identity route, std::shared_ptr<const access_log> log,
                 bool names_pipeline);

  /// Exposes a route's series at zero, for the time before its first request.
  static void declare(metrics::registry& meters, const plugin::identity& route);

  plugin::host host() const { return {*loop_, *pipeline_, route_}; }

  /// `runs` may be null, and must outlive this.
  void keep_runs_in(recent_runs* runs) { runs_ = runs; }
  bool has_access_log() const { return access_log_ != nullptr; }

  void count_received() const { received_.add(); }
  void count_answered(const answered_request& ended);

 private:
  scheduler* loop_;
  std::shared_ptr<const plugin::pipeline_context> pipeline_;
  plugin::identity route_;
  /// Null if there is no access log.
  std::shared_ptr<const access_log> access_log_;
  log::line_sink::buffer* log_buffer_ = nullptr;
  bool names_pipeline_;
  recent_runs* runs_ = nullptr;
  metrics::meter received_;
  metrics::meter latency_;
  std::map<unsigned, metrics::meter> by_status_;
  std::map<grpc::code, metrics::meter> by_grpc_status_;
};

}  // namespace eddy::actors
