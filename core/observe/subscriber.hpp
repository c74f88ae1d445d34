#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/observe/recording.hpp"

namespace eddy::observe {

/// Chooses exchanges to observe, and takes their recordings.
///
/// Its functions are called from several threads at once, shards among them. They must not block
/// or throw. The last recording that it asked for keeps it alive.
class subscriber {
 public:
  virtual ~subscriber() = default;

  /// Called as each exchange starts at `input`. Returns nothing to leave it unobserved. A recording
  /// keeps the most content that any of its subscribers wants.
  virtual std::optional<content_limits> wants(const exchange& origin,
                                              const plugin::host& input) = 0;

  /// Called as each processor or output ends, even if the recording has no room for the step.
  virtual void on_step(const recording& /*so_far*/, const step& /*ended*/,
                       const plugin::component& /*instance*/) {}

  /// Called once the last work for the exchange has ended, which may be after its response.
  virtual void on_finished(const std::shared_ptr<const recording>& /*finished*/) {}
};

/// How one pipeline is observed.
struct pipeline_observer {
  std::shared_ptr<const pipeline_info> info;
  /// The pipeline's own subscriber, or null: its span exporter, or the record of a test run.
  std::shared_ptr<subscriber> own;
  /// Set if the pipeline has a tracer. Each exchange then gets a trace context.
  std::optional<trace_sampler> sampler;
};

/// While this exists, a subscriber is offered the exchanges of every pipeline but test runs. Any
/// thread may create or destroy one. Recordings that have begun are still delivered afterwards.
class subscription {
 public:
  explicit subscription(std::shared_ptr<subscriber> added);
  subscription(const subscription&) = delete;
  subscription& operator=(const subscription&) = delete;
  ~subscription();

  static bool any() { return count.load(std::memory_order_relaxed) != 0; }
  /// Returns the subscribers of all subscriptions.
  static std::shared_ptr<const std::vector<std::shared_ptr<subscriber>>> all();

 private:
  static inline std::atomic<std::size_t> count = 0;

  std::shared_ptr<subscriber> subscriber_;
};

}  // namespace eddy::observe
