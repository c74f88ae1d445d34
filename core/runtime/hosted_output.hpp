#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "core/async/backoff.hpp"
#include "core/plugin/output.hpp"

namespace eddy::plugin {

/// Runs one copy of an output, and applies the delivery policy that all outputs have in common.
///
/// It rejects errored messages, prepares bodies, records metrics and catches exceptions. A caller's
/// delivery is tried once. An input's deliveries are queued by lane, and start in order. After a
/// temporary failure, a persistent delivery is retried before the rest of its lane's queue. After a
/// permanent failure, it goes to the dead letters.
class hosted_output {
 public:
  /// Stores messages that can never be delivered.
  using dead_letter_sink = std::function<future<void>(const delivery&, const error&, const host&)>;

  hosted_output(const output_plan& plan, scheduler& loop, const pipeline_context& pipeline,
                child_outputs& children, dead_letter_sink set_aside);

  /// Writes each batch of `job`. Completes when the delivery has succeeded or finally failed.
  future<outcome> write(delivery&& job);

  output& plugin() { return *plugin_; }

 private:
  struct queued {
    delivery job;
    promise<outcome> done;
    bool heavy = false;
  };

  struct lane {
    /// Keyed by order of arrival, so that a failed delivery returns to its old position.
    std::map<std::uint64_t, queued> queue;
    std::size_t in_flight = 0;
    bool heavy_in_flight = false;
    bool advancing = false;
    bool backing_off = false;
    /// No retry starts before this. It comes from a destination's `Retry-After`.
    instant not_before{};
    backoff gaps{std::chrono::milliseconds{100}, std::chrono::seconds{5}};
  };

  future<outcome> write_batches(delivery job);
  future<outcome> enqueue(delivery job);
  future<outcome> write_separating_errored(delivery job);
  /// Writes once. It moves from `job` before it first suspends, so the reference cannot dangle.
  future<outcome> attempt(delivery&& job);
  future<outcome> start_writing(delivery&& job, std::ptrdiff_t& count);
  future<outcome> prepare_and_write(delivery job, std::ptrdiff_t& count);
  void report(outcome& ended, const exchange& origin) const;
  void advance(std::uint64_t lane_id);
  bool may_start(const lane& current) const;
  detached run_queued(lane& current, std::uint64_t arrival, queued item);
  detached back_off(lane& current, std::shared_ptr<const exchange> waiting);

  output_host host_;
  dead_letter_sink set_aside_;
  std::unique_ptr<output> plugin_;
  output_traits traits_;
  bool is_destination_;
  std::size_t batches_at_once_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;

  /// Only the lanes that have work. An idle lane is erased.
  std::unordered_map<std::uint64_t, lane> lanes_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace eddy::plugin
