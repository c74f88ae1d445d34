#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/plugin/output.hpp"
#include "core/runtime/batch_results.hpp"
#include "core/runtime/branch_receipts.hpp"
#include "core/runtime/lane_queue.hpp"
#include "core/runtime/retry_scheduler.hpp"

namespace eddy::plugin {

/// Runs one copy of an output, and applies the delivery policy that all outputs have in common.
///
/// It rejects errored messages, prepares bodies, records metrics and catches exceptions. A caller's
/// delivery is tried once. An unattended one waits for its turn in its lane, and `decide` says what
/// becomes of each message that fails. An ordered message is retried before the rest of its lane.
/// An unordered one leaves its lane, and waits in the `retry_scheduler`.
class hosted_output {
 public:
  /// Stores messages that can never be delivered.
  using dead_letter_sink =
      std::function<future<void>(const delivery&, const error&, const host&, const branch_list&)>;

  hosted_output(const output_plan& plan, scheduler& loop, const pipeline_context& pipeline,
                child_outputs& children, dead_letter_sink set_aside);

  /// Writes each batch of `job`. Completes when the delivery has succeeded or finally failed.
  future<outcome> write(delivery&& job);

  output& plugin() { return *plugin_; }

 private:
  /// One batch that nobody waits for, from its arrival to its outcome.
  struct unattended_batch {
    delivery job;
    lane_queue::place place;
    batch_results results;
    std::optional<response> answer;
    /// The retries of the messages that have left the lane.
    std::vector<future<void>> retrying;
  };

  future<outcome> write_batch(delivery&& job);
  future<outcome> write_processed(delivery job);
  /// Writes `count` messages on the terms of `job`. A failure has a result for each of them.
  future<outcome> write_batches(const delivery& job, std::vector<batch> batches, std::size_t count);
  future<outcome> write_unattended(delivery job);
  positions not_yet_delivered(const unattended_batch& item) const;
  future<positions> reject_errored(unattended_batch& item, positions pending);
  future<void> write_in_lane(unattended_batch& item, positions pending);
  /// Writes some of the messages once, and returns those that are to be retried.
  future<positions> write_part(unattended_batch& item, positions part);
  positions hold_blocked(unattended_batch& item, positions pending);
  void retry_apart(unattended_batch& item, const positions& failed);
  future<void> retry_unordered(unattended_batch& item, positions part,
                               retry_scheduler::failure last, bool tried);
  /// Counts a retry, if it is made for a `retry` output.
  void count_retry(const delivery& job);
  retry_scheduler::key destination_key(const unattended_batch& item, std::size_t position) const;
  retry_scheduler::failure failure_at(const unattended_batch& item, std::size_t position) const;
  future<void> set_aside(unattended_batch& item);

  /// Writes once. It moves from `job` before it first suspends, so the reference cannot dangle.
  future<outcome> attempt(delivery&& job);
  future<outcome> start_writing(delivery&& job, std::ptrdiff_t& count);
  future<outcome> prepare_and_write(delivery job, std::ptrdiff_t& count);
  void report(outcome& ended, const exchange& origin) const;
  void name_output(error& cause) const;

  std::unique_ptr<output> plugin_;
  receipt_filter children_;
  output_host host_;
  dead_letter_sink set_aside_;
  output_traits traits_;
  bool is_destination_;
  bool rejects_errored_;
  bool names_destinations_;
  /// Names this output in a backlog's record of what is delivered. Null if outputs below it do.
  const provenance* recorded_as_;
  /// Whether a retry starts again from this output, and so not at the branch that failed.
  bool repeats_children_;
  /// The fan-outs that such a retry, or a dead letter of this output, could repeat.
  branch_list branches_;
  std::size_t batches_at_once_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;
  metrics::meter retried_;

  lane_queue lanes_;
  retry_scheduler retries_;
};

}  // namespace eddy::plugin
