#include "core/plugin/host.hpp"

#include "core/telemetry/pipeline_log.hpp"

namespace eddy::plugin {

void host::log(log::level severity, std::string_view text, const exchange* about,
               named_values fields) const {
  if (!log::enabled(severity)) return;
  if (about != nullptr) fields.emplace_back("request_id", about->id.text());
  if (!self.label.empty()) fields.emplace_back("label", self.label);
  fields.emplace_back("path", self.path);
  log::write_for(pipeline.name, severity, text, std::move(fields));
}

metrics::meter host::meter(const metrics::family& family, named_values labels) const {
  labels.insert(labels.begin(), {{"label", self.label}, {"path", "root." + self.path}});
  return pipeline.meters->add(family, labels);
}

}  // namespace eddy::plugin
