#pragma once

#include <list>
#include <memory>

#include "app/tracing/tracer_settings.hpp"
#include "core/observe/subscriber.hpp"

namespace eddy::app {

class collector_link;

/// Sends the spans of every traced pipeline to its collectors. Used only on the control shard.
///
/// Shards encode their own spans, and put them in a bounded queue for each collector. Nothing waits
/// for a collector: spans that find the queue full are dropped and counted.
class span_exporter {
 public:
  /// Gives a pipeline its sampler and subscriber. The last spans are still sent after the pipeline
  /// has ended, so a reload loses none.
  void attach(observe::pipeline_observer& observer, const tracing_plan& plan,
              metrics::registry& meters, scheduler& loop);

  /// Sends what is queued without delay, and retries nothing any more.
  void flush();
  /// Drops what has not been sent.
  void abort();
  bool finished() const;

 private:
  std::list<std::weak_ptr<collector_link>> links_;
};

}  // namespace eddy::app
