#include "core/plugin/processor_list.hpp"

#include "core/runtime/hosted_processor.hpp"

namespace eddy::plugin {

void processor_list::open(const host& parent) {
  for (const auto& plan : plans) {
    running.push_back(
        std::make_shared<hosted_processor>(plan, parent.loop, parent.pipeline, &parent.self));
  }
}

future<result<void>> processor_list::process(delivery& job) const {
  for (const auto& step : running) {
    if (job.messages.empty()) break;
    auto processed = co_await step->process(job);
    if (!processed) co_return processed;
  }
  co_return result<void>{};
}

}  // namespace eddy::plugin

namespace eddy::config {

value_type codec<plugin::processor_list>::type() {
  return codec<std::vector<plugin::processor_plan>>::type();
}

bool codec<plugin::processor_list>::read(const node& source, plugin::processor_list& out,
                                         context& ctx) {
  return config::read(source, out.plans, ctx);
}

}  // namespace eddy::config
