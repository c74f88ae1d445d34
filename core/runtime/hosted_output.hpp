#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "core/async/backoff.hpp"
#include "core/plugin/output.hpp"

namespace eddy::plugin {

/// One running copy of an output, under the delivery rules that hold for all of them.
///
/// It refuses flagged messages, readies bodies and contains exceptions. The deliveries in one lane
/// of an input go in order, and a persistent one is retried, before any later one, until it
/// succeeds or cannot.
class hosted_output {
 public:
  /// Keeps messages that can never be delivered.
  using dead_letter_sink = std::function<future<void>(const delivery&, const error&, const host&)>;

  hosted_output(const output_plan& plan, scheduler& loop, const pipeline_context& pipeline,
                child_outputs& children, dead_letter_sink set_aside);

  /// Takes any number of batches.
  future<outcome> write(delivery&& job);

  output& plugin() { return *plugin_; }

 private:
  struct queued {
    delivery job;
    promise<outcome> done;
    bool heavy = false;
  };

  struct lane {
    /// By order of arrival, which is where a failed one goes back to.
    std::map<std::uint64_t, queued> queue;
    std::size_t in_flight = 0;
    bool heavy_in_flight = false;
    bool advancing = false;
    bool backing_off = false;
    /// The latest time that a destination asked to wait for.
    instant not_before{};
    backoff gaps{std::chrono::milliseconds{100}, std::chrono::seconds{5}};
  };

  future<outcome> write_batches(delivery job);
  future<outcome> enqueue(delivery job);
  future<outcome> write_separating_errored(delivery job);
  /// It is done with `job` by the time that it first waits.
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

  /// Only those that are in use.
  std::unordered_map<std::uint64_t, lane> lanes_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace eddy::plugin
