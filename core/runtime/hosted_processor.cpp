#include "core/runtime/hosted_processor.hpp"

#include <algorithm>

#include "core/message/exchange_state.hpp"
#include "core/observe/step_scope.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/runtime/batch_results.hpp"

namespace eddy::plugin {
namespace {

using metrics::kind;
constexpr metrics::family processor_received{"processor_received", kind::counter,
                                             "Messages taken."};
constexpr metrics::family processor_sent{"processor_sent", kind::counter, "Messages passed on."};
constexpr metrics::family processor_errors{"processor_error", kind::counter,
                                           "Messages that a processor marked as errored."};
constexpr metrics::family processor_latency{"eddy_processor_duration_seconds", kind::histogram,
                                            "Time that a processor took for a batch."};

struct message_count {
  std::int64_t all = 0;
  std::int64_t errored = 0;

  explicit message_count(const delivery& job) {
    add(job.messages);
    for (const auto& later : job.extra_batches) add(later);
  }

  void add(const batch& messages) {
    all += std::ssize(messages);
    for (const auto& one : messages) errored += one.error ? 1 : 0;
  }
};

bool waits_within(const processor& one) {
  return one.traits().waits || std::ranges::any_of(one.nested(), [](nesting in) {
           return std::ranges::any_of(
               in.steps->plans, [](const auto& plan) { return waits_within(*plan.prototype); });
         });
}

bool is_per_message(const processor_plan& plan) {
  const auto traits = plan.prototype->traits();
  if (!traits.per_message || (plan.source && plan.source->reads_batch)) return false;
  return traits.nests_singly || std::ranges::all_of(plan.prototype->nested(), [](nesting in) {
           return std::ranges::all_of(in.steps->plans, is_per_message);
         });
}

}  // namespace

hosted_processor::hosted_processor(const processor_plan& plan, scheduler& loop,
                                   const pipeline_context& pipeline, const identity* parent)
    : host_{loop, pipeline, plan.id},
      parent_{parent},
      prototype_{plan.prototype.get()},
      plugin_{plan.instantiate()},
      needs_{plugin_->needs()},
      per_message_{is_per_message(plan)},
      keeps_output_{pipeline.kept_outputs.contains(plan.id.label)},
      received_{host_.meter(processor_received)},
      sent_{host_.meter(processor_sent)},
      errors_{host_.meter(processor_errors)},
      latency_{host_.meter(processor_latency)} {
  plugin_->open(host_);
}

future<result<void>> hosted_processor::process(delivery& job) {
  if (job.resume_after != nullptr) return resume(job);
  return job.extra_batches.empty() ? process_batch(job) : process_batches(job);
}

bool hosted_processor::may_wait() const { return waits_within(*prototype_); }

void hosted_processor::trace(delivery& job) const {
  job.mark_processed();
  if (!job.lineage || per_message_) return;
  job.lineage->join(job.messages);
  for (const auto& later : job.extra_batches) job.lineage->join(later);
}

future<result<void>> hosted_processor::reprocess(const delivery& original, delivery& job) {
  job.origin->reprocessed = true;
  const auto declared = plugin_->traits();
  const bool one_for_each = plugin_->nested().empty() && !declared.splits &&
                            !declared.needs_whole_batch && original.extra_batches.empty() &&
                            job.extra_batches.empty() &&
                            job.messages.size() == original.messages.size();
  positions failed;
  for (std::size_t i = 0; one_for_each && i < job.messages.size(); ++i) {
    const auto& one = job.messages[i];
    if (has_unhandled_error(one) && one.error->mends_by_reprocessing()) failed.push_back(i);
  }
  if (one_for_each && failed.size() < job.messages.size()) {
    auto part = part_of(original, failed);
    auto processed = co_await process(part);
    if (!processed) co_return processed;
    if (part.messages.size() == failed.size() && part.extra_batches.empty()) {
      for (std::size_t i = 0; i < failed.size(); ++i) {
        job.messages[failed[i]] = std::move(part.messages[i]);
      }
      co_return processed;
    }
  }
  job = original;
  co_return co_await process(job);
}

future<result<void>> hosted_processor::resume(delivery& job) {
  if (job.resume_after == prototype_) job.resume_after = nullptr;
  if (job.resume_after == nullptr || !contains(job.resume_after)) co_return result<void>{};
  co_return co_await plugin_->resume(job, host_);
}

future<result<void>> hosted_processor::process_batches(delivery& job) {
  std::optional<response> answer;
  for (auto& one : job.take_batches()) {
    delivery part{.origin = job.origin, .messages = std::move(one), .sent_by = job.sent_by};
    auto processed = co_await process_batch(part);
    if (!processed) co_return processed;
    for (auto& made : part.take_batches()) job.add_batch(std::move(made));
    extend(answer, std::move(part.answer));
  }
  if (answer) job.answer = std::move(answer);
  co_return result<void>{};
}

future<result<void>> hosted_processor::process_batch(delivery& job) {
  observe::step_scope step;
  try {
    if (!prepared(job.messages, needs_)) {
      auto ready = co_await prepare(job.messages, needs_, host_.loop);
      if (!ready) {
        observe::step_scope::of_processor(job, host_, parent_).end(job, ready, *plugin_);
        co_return ready;
      }
    }
    step = observe::step_scope::of_processor(job, host_, parent_);
    const auto start = clock::now();
    const message_count before{job};
    received_.add(before.all);
    auto processed = co_await plugin_->process(job, host_);
    if (!processed && processed.error().permanent()) {
      // As in `set_error`, the first failure is the one to report.
      if (const auto* first = unhandled_error(job.messages)) processed = fail(as_permanent(*first));
    }
    const message_count after{job};
    sent_.add(after.all);
    if (after.all < before.all && !per_message_ && job.origin->members > 1)
      job.origin->merged = true;
    errors_.add(std::max<std::int64_t>(0, after.errored - before.errored));
    latency_.observe(clock::now() - start);
    step.end(job, processed, *plugin_);
    if (keeps_output_ && processed) {
      processed = co_await prepare(job.messages, body_use::whole, host_.loop);
      auto& state = job.origin->state();
      state.outputs.add(host_.self.label, job.messages);
      for (const auto& later : job.extra_batches) state.outputs.add(host_.self.label, later);
    }
    co_return processed;
  } catch (const std::exception& thrown) {
    result<void> failed = fail(fault::processing, host_.self.name() + ": " + thrown.what());
    step.end(job, failed, *plugin_);
    co_return failed;
  }
}

}  // namespace eddy::plugin
