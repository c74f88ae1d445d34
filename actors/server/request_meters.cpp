#include "actors/server/request_meters.hpp"

#include "core/plugin/input.hpp"

namespace eddy::actors {
namespace {

using metrics::kind;
constexpr metrics::family requests{"eddy_http_requests_total", kind::counter,
                                   "Requests by their status. 499 is a caller who hung up."};
constexpr metrics::family grpc_calls{"eddy_grpc_calls_total", kind::counter,
                                     "gRPC calls by the `grpc-status` that they ended with."};
constexpr metrics::family latency{"eddy_http_request_duration_seconds", kind::histogram,
                                  "Time from a request's header to its response's last byte."};

}  // namespace

request_meters::request_meters(scheduler& loop,
                               std::shared_ptr<const plugin::pipeline_context> pipeline,
                               plugin::identity route, std::shared_ptr<const access_log> log,
                               bool names_pipeline)
    : loop_{&loop},
      pipeline_{std::move(pipeline)},
      route_{std::move(route)},
      access_log_{std::move(log)},
      names_pipeline_{names_pipeline},
      received_{host().meter(plugin::input_received)},
      latency_{host().meter(latency)} {}

void request_meters::declare(metrics::registry& meters, const plugin::identity& route) {
  const auto labels = route.metric_labels();
  meters.declare(plugin::input_received, labels);
  meters.declare(latency, labels);
}

void request_meters::count_answered(const answered_request& ended) {
  auto& counter = by_status_[ended.status];
  if (!counter) counter = host().meter(requests, {{"status", std::to_string(ended.status)}});
  counter.add();
  latency_.observe(ended.took);
  if (ended.grpc_status) {
    const auto number = static_cast<unsigned>(*ended.grpc_status);
    auto& calls = by_grpc_status_[*ended.grpc_status];
    if (!calls) calls = host().meter(grpc_calls, {{"grpc_status", std::to_string(number)}});
    calls.add();
  }
  if (runs_ != nullptr) runs_->add(ended.call.id, route_.name(), ended.status, ended.took);
  if (!access_log_) return;
  if (log_buffer_ == nullptr) log_buffer_ = &access_log_->sink().buffer_of_this_thread();
  const auto pipeline = names_pipeline_ ? std::string_view{pipeline_->name} : std::string_view{};
  access_log::entry about{ended, route_.name(), pipeline};
  if (const auto& usage = ended.call.upstream) about.upstream = usage->read();
  log_buffer_->add([&](std::string& lines) { access_log_->format(about, lines); });
}

}  // namespace eddy::actors
