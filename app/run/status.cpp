#include "app/run/status.hpp"

#include "core/telemetry/line_sink.hpp"
#include "core/value/json.hpp"
#include "net/http/problem.hpp"

namespace eddy::app {
namespace {

using metrics::kind;
constexpr metrics::family generation{"eddy_config_generation", kind::gauge,
                                     "1 at start, and one more for each reload that took effect."};
constexpr metrics::family failed_reloads{"eddy_config_reload_failures_total", kind::counter,
                                         "Reloads that left the earlier config serving."};
constexpr metrics::family dropped_log_lines{"eddy_access_log_dropped_total", kind::counter,
                                            "Lines that the access log could not write."};

http_response text(std::string body, std::string_view type = "text/plain; charset=utf-8") {
  http_response response{200, {}, make_payload(pipeline_policy::defaults(), std::move(body))};
  response.headers.add_trusted("Content-Type", type);
  return response;
}

}  // namespace

status::status()
    : generation_meter_{meters_->add(generation, {})},
      failed_reloads_{meters_->add(failed_reloads, {})},
      dropped_log_lines_{meters_->add(dropped_log_lines, {})} {}

service_endpoints status::endpoints(std::function<bool()> ready,
                                    std::function<std::string(std::string own)> extend) {
  const auto readiness = [this, ready = std::move(ready)](const exchange& call) {
    if (draining_ || !ready()) return net::problem(503, {}, call.id);
    return text("OK");
  };
  const auto scrape = [this, extend = std::move(extend)](const exchange& call) {
    const std::lock_guard one_at_a_time{mutex_};
    const auto in_memory = meters_->add(buffered_bytes, {});
    in_memory.set(static_cast<std::int64_t>(call.policy->memory->used()));
    dropped_log_lines_.set(static_cast<std::int64_t>(log::line_sink::dropped_lines()));
    auto series = meters_->render();
    if (extend) series = extend(std::move(series));
    return text(std::move(series), "text/plain; version=0.0.4; charset=utf-8");
  };
  return {.ping = [](const exchange&) { return text("pong"); },
          .ready = readiness,
          .version = [this](const exchange&) { return version(); },
          .metrics = scrape};
}

void status::record_deploy() {
  const std::lock_guard lock{mutex_};
  generation_meter_.set(++generation_);
  reload_error_.clear();
}

void status::record_reload_failure(std::string summary) {
  failed_reloads_.add();
  const std::lock_guard lock{mutex_};
  reload_error_ = std::move(summary);
}

http_response status::version() {
  const std::lock_guard lock{mutex_};
  const value body{
      value::object{{"version", EDDY_VERSION},
                    {"config_generation", generation_},
                    {"last_reload_error", reload_error_.empty() ? value{} : value{reload_error_}}}};
  return text(json::write(body), "application/json");
}

}  // namespace eddy::app
