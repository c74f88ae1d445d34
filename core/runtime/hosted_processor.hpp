#pragma once

#include <memory>

#include "core/plugin/processor.hpp"

namespace eddy::plugin {

/// Runs one copy of a processor, and does the work that all processors have in common.
///
/// It prepares bodies, hands over one batch at a time, records metrics, and turns an exception into
/// the failure of that one delivery.
class hosted_processor {
 public:
  /// `parent` is the component that it is nested in, if any.
  hosted_processor(const processor_plan& plan, scheduler& loop, const pipeline_context& pipeline,
                   const identity* parent = nullptr);

  /// Processes each batch of `job`. If `job.resume_after` is set, skips everything up to and
  /// including that processor.
  future<result<void>> process(delivery& job);

  /// Whether it, or a processor nested in it, may call a service.
  bool may_wait() const;

  /// Runs the processor again after a service failed it. `job` is what it made of `original`. Only
  /// the failed messages are repeated, if the processor gives one result for each.
  future<result<void>> reprocess(const delivery& original, delivery& job);

  /// Notes in `job` which of its messages will share an outcome once this processor has run.
  void trace(delivery& job) const;

  /// Whether `inner` is this processor's prototype, or is nested in it.
  bool contains(const processor* inner) const { return plugin::contains(*prototype_, inner); }

 private:
  future<result<void>> process_batch(delivery& job);
  future<result<void>> process_batches(delivery& job);
  future<result<void>> resume(delivery& job);

  host host_;
  const identity* parent_;
  const processor* prototype_;
  std::unique_ptr<processor> plugin_;
  body_use needs_;
  bool per_message_;
  bool keeps_output_;
  metrics::meter received_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;
};

}  // namespace eddy::plugin
