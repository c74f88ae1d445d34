#include "core/plugin/host.hpp"

#include "core/telemetry/pipeline_log.hpp"

namespace eddy::plugin {

named_values identity::metric_labels() const {
  return {{"label", label}, {"path", "root." + path}};
}

void host::log(log::level severity, std::string_view text, const exchange* about,
               named_values fields) const {
  if (!log::enabled(severity)) return;
  if (about != nullptr) fields.emplace_back("request_id", about->id.text());
  if (!self.label.empty()) fields.emplace_back("label", self.label);
  fields.emplace_back("path", self.path);
  log::write_for(pipeline.name, severity, text, std::move(fields));
}

metrics::meter host::meter(const metrics::family& family, named_values labels) const {
  const auto own = self.metric_labels();
  labels.insert(labels.begin(), own.begin(), own.end());
  return pipeline.meters->add(family, labels);
}

}  // namespace eddy::plugin
