#include "core/plugin/processor.hpp"

#include <algorithm>

namespace eddy::plugin {
namespace {

using metrics::kind;
constexpr metrics::family processor_received{"processor_received", kind::counter,
                                             "Messages taken."};
constexpr metrics::family processor_sent{"processor_sent", kind::counter, "Messages passed on."};
constexpr metrics::family processor_errors{"processor_error", kind::counter,
                                           "Messages that were flagged."};
constexpr metrics::family processor_latency{"eddy_processor_duration_seconds", kind::histogram,
                                            "Time that a processor took for a batch."};

std::int64_t count_flagged(const batch& messages) {
  return std::ranges::count_if(messages, [](const message& one) { return one.flag != nullptr; });
}

}  // namespace

void flag(message& failed, error cause, const host& here) {
  const auto severity = cause.kind == fault::invalid ? log::level::warn : log::level::error;
  here.log(severity, "processor failed", failed.meta.origin(), {{"error", cause.summary}});
  failed.flag = std::make_shared<const error>(std::move(cause));
  failed.flag_routed = false;
}

hosted_processor::hosted_processor(const processor_plan& plan, scheduler& loop,
                                   const pipeline_context& pipeline)
    : host_{loop, pipeline, plan.id},
      plugin_{plan.instantiate()},
      needs_{plugin_->needs()},
      received_{host_.meter(processor_received)},
      sent_{host_.meter(processor_sent)},
      errors_{host_.meter(processor_errors)},
      latency_{host_.meter(processor_latency)} {
  plugin_->open(host_);
}

future<result<void>> hosted_processor::process(delivery& job) {
  try {
    if (!prepared(job.messages, needs_)) {
      auto ready = co_await prepare(job.messages, needs_, host_.loop);
      if (!ready) co_return ready;
    }
    const auto start = clock::now();
    const auto flagged_before = count_flagged(job.messages);
    received_.add(std::ssize(job.messages));
    auto processed = co_await plugin_->process(job, host_);
    sent_.add(std::ssize(job.messages));
    errors_.add(std::max<std::int64_t>(0, count_flagged(job.messages) - flagged_before));
    latency_.observe(clock::now() - start);
    co_return processed;
  } catch (const std::exception& thrown) {
    co_return fail(fault::processing, host_.self.name() + ": " + thrown.what());
  }
}

bool processor_list::responds() const { return any_responds(plans); }

void processor_list::open(const host& parent) {
  for (const auto& plan : plans) {
    running.push_back(std::make_shared<hosted_processor>(plan, parent.loop, parent.pipeline));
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

bool any_responds(std::span<const processor_plan> plans) {
  return std::ranges::any_of(plans, [](const auto& plan) { return plan.prototype->responds(); });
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
