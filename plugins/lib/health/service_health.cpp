#include "plugins/lib/health/service_health.hpp"

#include "core/base/text.hpp"
#include "core/telemetry/pipeline_log.hpp"

namespace eddy {
namespace {

/// It counts what is down, so that a service not yet tried and a removed component raise no alarm.
constexpr metrics::family service_down{"eddy_service_down", metrics::kind::gauge,
                                       "1 while a component's service is known to be down."};

}  // namespace

void service_health::open(const plugin::identity& owner, const plugin::pipeline_context& pipeline) {
  std::call_once(opened_, [&] {
    pipeline_name_ = pipeline.name;
    owner_ = owner;
    auto labels = owner.metric_labels();
    labels.emplace_back("service", service_.label);
    gauge_ = pipeline.meters->add(service_down, labels);
  });
}

std::optional<error> service_health::failure() const {
  if (!down_) return std::nullopt;
  const std::lock_guard lock{mutex_};
  return cause_;
}

bool service_health::forget_failure() {
  if (!down_) return false;
  const std::lock_guard lock{mutex_};
  gauge_.set(0);
  return down_.exchange(false);
}

void service_health::report_up() {
  if (forget_failure()) log(log::level::info, concatenate({service_.in_log, " is up"}), nullptr);
}

bool service_health::report_down(error cause) {
  const std::lock_guard lock{mutex_};
  cause_ = std::move(cause);
  cause_.kind = fault::unavailable;
  if (down_.exchange(true)) return false;
  gauge_.set(1);
  log(log::level::error, concatenate({service_.in_log, " is down"}), &cause_);
  return true;
}

void service_health::log(log::level severity, std::string_view text, const error* cause) const {
  named_values fields;
  if (cause != nullptr) fields.emplace_back("error", cause->summary);
  if (!owner_.label.empty()) fields.emplace_back("label", owner_.label);
  fields.emplace_back("path", owner_.path);
  log::write_for(pipeline_name_, severity, text, std::move(fields));
}

}  // namespace eddy
