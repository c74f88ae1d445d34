#pragma once

#include <memory>

#include "core/plugin/processor.hpp"

namespace eddy::plugin {

/// One running copy of a processor. It readies bodies for it, and contains its exceptions.
class hosted_processor {
 public:
  hosted_processor(const processor_plan& plan, scheduler& loop, const pipeline_context& pipeline);

  /// Takes any number of batches.
  future<result<void>> process(delivery& job);

  bool contains(const processor* inner) const { return plugin::contains(*prototype_, inner); }

 private:
  future<result<void>> process_batch(delivery& job);
  future<result<void>> process_batches(delivery& job);
  future<result<void>> resume(delivery& job);

  host host_;
  const processor* prototype_;
  std::unique_ptr<processor> plugin_;
  body_use needs_;
  bool keeps_output_;
  metrics::meter received_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;
};

}  // namespace eddy::plugin
