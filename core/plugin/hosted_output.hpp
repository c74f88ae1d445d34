#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "core/backoff.hpp"
#include "core/plugin/output.hpp"

namespace eddy::plugin {

/// One running copy of an output, under the delivery rules that hold for all of them.
///
/// It refuses flagged messages, readies bodies and contains exceptions. An input's deliveries go
/// in order, and a persistent one is retried, before any later one, until it succeeds or cannot.
class hosted_output {
 public:
  /// Keeps messages that can never be delivered.
  using dead_letter_box = std::function<future<void>(const delivery&, const error&, const host&)>;

  hosted_output(const output_plan& plan, scheduler& loop, const pipeline_context& pipeline,
                child_outputs& children, dead_letter_box set_aside);

  future<outcome> write(delivery job);

 private:
  struct queued {
    delivery job;
    promise<outcome> done;
    bool heavy = false;
  };

  future<outcome> enqueue(delivery job);
  future<outcome> write_unblocked(delivery job);
  future<outcome> attempt(delivery job);
  void report(outcome& ended, const exchange& origin) const;
  void advance();
  bool may_start(const queued& next) const;
  detached run_queued(std::uint64_t place, queued item);
  detached back_off();

  output_host host_;
  dead_letter_box set_aside_;
  std::unique_ptr<output> plugin_;
  output_traits traits_;
  bool is_destination_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;

  /// By order of arrival, which is where a failed one goes back to.
  std::map<std::uint64_t, queued> queue_;
  std::uint64_t arrivals_ = 0;
  std::size_t under_way_ = 0;
  bool heavy_under_way_ = false;
  bool advancing_ = false;
  bool backing_off_ = false;
  backoff gaps_{std::chrono::milliseconds{100}, std::chrono::seconds{5}};
};

}  // namespace eddy::plugin
