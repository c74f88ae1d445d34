#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>

#include "app/config/listeners.hpp"
#include "app/options.hpp"
#include "app/run/deployment.hpp"
#include "app/run/drain_timeout.hpp"
#include "app/tracing/span_exporter.hpp"
#include "core/observe/subscriber.hpp"

namespace eddy::app {

/// Applies the process-wide part of a config's `logger` section.
inline void configure_log(const log::settings& how) { log::configure(how); }

/// Catches a SIGHUP that arrives during startup, which would otherwise kill the process.
/// `deployer::run` handles it later.
void catch_early_sighup();

/// Starts, replaces and stops deployments, and owns the shards and listeners that they run on.
///
/// Start, reload, publish and rollback all take the same steps: `open` builds the new graph,
/// `listeners().serve` switches requests to it, and `take_over` leaves the old graph to drain. Used
/// only on the control shard.
class deployer {
 public:
  /// The state that all versions of one pipeline share.
  struct shared_state {
    std::shared_ptr<metrics::registry> meters = std::make_shared<metrics::registry>();
    std::shared_ptr<memory_budget> memory = std::make_shared<memory_budget>();
    /// Set only for a test run, whose exchanges no other subscriber sees.
    std::shared_ptr<observe::subscriber> test_record;
    /// False for the admin API, whose requests carry its token and whole configs.
    bool observable = true;
  };

  explicit deployer(const run_options& options);

  /// Runs the shards until `main_task` ends. Returns the exit status.
  int run(const std::function<future<void>()>& main_task);

  /// Returns a pipeline context that owns its policy. `add` calls this for each deployment.
  std::shared_ptr<plugin::pipeline_context> context_for(const settings& config,
                                                        shared_state shared);

  /// Creates a deployment. The reference is valid until the deployment is retired and has drained.
  deployment& add(settings config, shared_state shared);

  /// Binds the addresses of `next` and builds its graph. Also fails if the outputs of `next` are
  /// down while those of `current` are up. On failure, `next` is retired.
  future<result<void>> open(deployment& next, service_endpoints services,
                            deployment* const& current);

  /// Like `open`, for a deployment that has no listeners and replaces nothing.
  future<result<void>> open_without_listeners(deployment& next);

  /// Waits for the sources of `old` to finish, retires `old`, and starts the sources of `next`.
  /// `old` may be null.
  future<void> take_over(deployment& next, deployment* old);

  /// Stops the deployment's sources, and destroys it once it has drained. The listeners must no
  /// longer route requests to it.
  void retire(deployment& old);

  /// Like `retire`, but leaves journalled messages on disk instead of waiting for their delivery.
  void retire_leaving_backlog(deployment& old);

  /// Makes the journal, if one exists, start reporting the entries that no deployment reads.
  future<void> audit_journal(metrics::registry& meters);

  /// Returns the `shutdown_timeout` of `own`. If that is unset, returns the longest drain timeout
  /// of all deployments, including those that a reload has replaced.
  duration shutdown_timeout(const settings& own) const {
    auto longest = drain_timeout(own);
    if (own.shutdown_timeout) return longest;
    for (const auto& one : deployments_) longest = std::max(longest, drain_timeout(one.config));
    return longest;
  }

  /// Closes the listeners and retires every deployment, leaving backlogs on disk. Exits the process
  /// if they have not drained after `timeout`. No deployment may be between `add` and the end of
  /// `take_over`.
  future<void> shut_down(duration timeout);
  /// Exits the process with status 1, abandoning the work in flight.
  [[noreturn]] void abandon();

  /// Waits for a signal, an abort or the end of an input. Only one coroutine may wait at a time.
  future<void> next_event() { return event_waiter_.emplace().get_future(); }
  unsigned stop_signals() const { return stop_signals_; }
  /// Returns whether a SIGHUP has arrived since the last call.
  bool take_sighup() { return std::exchange(sighup_pending_, false); }

  /// Polls until `done` is true. Returns false on timeout. Polling is cheap enough here, because
  /// starts and stops are short and rare.
  future<bool> wait_until(std::function<bool()> done, duration timeout);
  /// Sleeps for `span`. Returns true early once more than `signals` stop signals have arrived.
  future<bool> sleep_unless_stopped(duration span, unsigned signals);

  /// Runs a blocking function on the blocking pool. Await the result.
  template <class Function>
  offload<Function> off_shard(Function function) {
    return {loop(), &loop().blocking_pool(), std::move(function)};
  }

  /// Logs a fatal error and sets the exit status to 1.
  void fail_with(const std::string& reason);

  const std::filesystem::path& data_dir() const { return data_dir_; }
  std::size_t shard_count() const { return shards_.size(); }
  /// Whether `shut_down` has begun, after which any deployment may be destroyed.
  bool stopping() const { return stopping_; }
  net::event_loop& loop() { return shards_.control(); }
  actors::listener_manager& listeners() { return listeners_; }

 private:
  detached stop_after(future<void> main_task);
  future<result<void>> bind(deployment& next, const service_endpoints& services);
  future<result<void>> build(deployment& next, deployment* const& current);
  detached drain(deployment& old);
  future<void> flush_spans();
  void wake();

  std::filesystem::path data_dir_;
  /// Keeps each memory budget alive while bodies are charged to it, since a body can outlive its
  /// pipeline's policy.
  std::set<std::shared_ptr<memory_budget>> budgets_;
  actors::runtime shards_;
  actors::listener_manager listeners_{shards_};
  /// Every deployment that is starting, serving or draining.
  std::list<deployment> deployments_;
  span_exporter spans_;

  std::uint64_t last_revision_ = 0;

  std::optional<promise<void>> event_waiter_;
  unsigned stop_signals_ = 0;
  bool sighup_pending_ = false;
  bool audited_ = false;
  bool stopping_ = false;
  int exit_status_ = 0;
};

}  // namespace eddy::app
