#include "actors/server/request_meters.hpp"

#include "core/plugin/input.hpp"
#include "core/value/json.hpp"

namespace eddy::actors {
namespace {

using metrics::kind;
constexpr metrics::family requests{"eddy_http_requests_total", kind::counter,
                                   "Requests by their status. 499 is a caller who hung up."};
constexpr metrics::family grpc_calls{"eddy_grpc_calls_total", kind::counter,
                                     "gRPC calls by the `grpc-status` that they ended with."};
constexpr metrics::family latency{"eddy_http_request_duration_seconds", kind::histogram,
                                  "Time from a request's header to its response's last byte."};

/// The query and the headers are left out, since they may hold credentials.
value access_line(const exchange& call, const std::string& route, unsigned status, duration took) {
  const auto micros = std::chrono::round<std::chrono::microseconds>(took).count();
  value line{value::object{{"time", log::time_now()},
                           {"request_id", call.id.text()},
                           {"route", route},
                           {"status", status},
                           {"duration_ms", static_cast<double>(micros) / 1000}}};
  if (const auto& request = call.request) {
    line.set("method", request->method);
    const bool secret = call.policy->credentials.found_in(request->path_params);
    line.set("path", secret ? value{} : value{request->path});
    line.set("remote_ip", request->remote_ip);
    if (const auto trace = request->headers.find("traceparent")) line.set("traceparent", *trace);
  }
  return line;
}

}  // namespace

request_meters::request_meters(scheduler& loop,
                               std::shared_ptr<const plugin::pipeline_context> pipeline,
                               plugin::identity route, bool access_log, bool names_pipeline)
    : loop_{&loop},
      pipeline_{std::move(pipeline)},
      route_{std::move(route)},
      access_log_{access_log},
      names_pipeline_{names_pipeline},
      received_{host().meter(plugin::input_received)},
      latency_{host().meter(latency)} {}

void request_meters::declare(metrics::registry& meters, const plugin::identity& route) {
  const auto labels = route.metric_labels();
  meters.declare(plugin::input_received, labels);
  meters.declare(latency, labels);
}

void request_meters::count_answered(const exchange& call, unsigned status,
                                    std::optional<grpc::code> grpc_status, duration took) {
  auto& counter = by_status_[status];
  if (!counter) counter = host().meter(requests, {{"status", std::to_string(status)}});
  counter.add();
  latency_.observe(took);
  const auto grpc_number = static_cast<unsigned>(grpc_status.value_or(grpc::code::ok));
  if (grpc_status) {
    auto& calls = by_grpc_status_[*grpc_status];
    if (!calls) calls = host().meter(grpc_calls, {{"grpc_status", std::to_string(grpc_number)}});
    calls.add();
  }
  if (!access_log_) return;
  auto line = access_line(call, route_.name(), status, took);
  if (grpc_status) line.set("grpc_status", grpc_number);
  if (names_pipeline_) line.set("pipeline", pipeline_->name);
  log::write_line(json::write(line) + '\n');
}

}  // namespace eddy::actors
