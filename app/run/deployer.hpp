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

namespace eddy::app {

/// Takes the part of a config's `logger` that holds for the whole process.
inline void configure_log(const log::settings& how) { log::configure(how); }

/// Keeps a SIGHUP that comes before `deployer::run` for that, so that it cannot end the process.
void keep_early_hang_ups();

/// Starts, replaces and stops deployments, and owns the shards and listeners that they run on.
///
/// Start, reload, publish and rollback are all `open`, `front().serve` and `take_over`: build the
/// new graph, switch to it, and leave the old one to drain. Used on the control shard.
class deployer {
 public:
  /// What the versions of one pipeline have in common.
  struct terms {
    std::shared_ptr<metrics::registry> meters = std::make_shared<metrics::registry>();
    std::shared_ptr<memory_budget> memory = std::make_shared<memory_budget>();
    decltype(plugin::pipeline_context::test_observer) test_observer;
  };

  explicit deployer(const run_options& options);

  /// Runs the shards until `life` has ended, and returns the exit status.
  int run(const std::function<future<void>()>& life);

  /// A context that owns its rules. `add` makes a deployment's own.
  std::shared_ptr<plugin::pipeline_context> context_for(const settings& config, terms shared);

  /// It lasts until it is retired and has drained.
  deployment& add(settings config, terms shared);

  /// Binds its addresses and builds its graph. It fails if its outputs are down while those of
  /// `current` are up, and is then retired.
  future<result<void>> open(deployment& next, service_endpoints services,
                            deployment* const& current);

  /// The same without any listener, for one that replaces nothing.
  future<result<void>> open_unlisted(deployment& next);

  /// Starts its sources once those of `old` have finished, and retires `old`, if there is one.
  future<void> take_over(deployment& next, deployment* old);

  /// Stops its sources, and ends it once it has drained. Its sites must no longer be served.
  void retire(deployment& old);

  /// As `retire`, leaving what is on disk there.
  void cut_short(deployment& old);

  /// If there is a journal, has it report from now on the entries that no deployment claims.
  future<void> audit_journal(metrics::registry& meters);

  /// The `shutdown_timeout` of `own`, or else the longest drain of any deployment, which may be one
  /// that a reload has replaced.
  duration shutdown_timeout(const settings& own) const {
    auto longest = drain_timeout(own);
    if (own.shutdown_timeout) return longest;
    for (const auto& one : deployments_) longest = std::max(longest, drain_timeout(one.config));
    return longest;
  }

  /// Closes the listeners and cuts every deployment short. If some have not drained after
  /// `timeout`, it ends the process.
  /// None may be between `add` and the end of `take_over`.
  future<void> shut_down(duration timeout);
  /// Ends the process as a failure, with work under way.
  [[noreturn]] void abandon();

  /// Waits for a signal, an abort or the end of an input. One coroutine at a time may.
  future<void> next_event() { return woken_.emplace().get_future(); }
  unsigned stop_signals() const { return stop_signals_; }
  /// Whether SIGHUP has come since it was last asked.
  bool take_hang_up() { return std::exchange(hung_up_, false); }

  /// Polls, which suits the short and rare waits of a start or a stop. False if time ran out.
  future<bool> wait_until(std::function<bool()> done, duration timeout);
  /// Waits for `span`, or until more than so many signals to stop have come.
  future<bool> linger(duration span, unsigned signals);

  /// Awaits a function that may block.
  template <class Function>
  offload<Function> off_shard(Function function) {
    return {loop(), &loop().blocking_pool(), std::move(function)};
  }

  /// Logs why the process will exit with 1.
  void fail_with(const std::string& reason);

  const std::filesystem::path& data_dir() const { return data_dir_; }
  net::event_loop& loop() { return shards_.control(); }
  actors::listener_manager& front() { return front_; }

 private:
  detached live(future<void> life);
  future<result<void>> bind(deployment& next, const service_endpoints& services);
  future<result<void>> build(deployment& next, deployment* const& current);
  detached drain(deployment& old);
  void wake();

  std::filesystem::path data_dir_;
  /// A body may outlast its pipeline's rules, and still counts in one of these.
  std::set<std::shared_ptr<memory_budget>> budgets_;
  actors::runtime shards_;
  actors::listener_manager front_{shards_};
  /// Those that serve, and those that are starting or draining.
  std::list<deployment> deployments_;

  std::optional<promise<void>> woken_;
  unsigned stop_signals_ = 0;
  bool hung_up_ = false;
  bool audited_ = false;
  bool stopping_ = false;
  int exit_status_ = 0;
};

}  // namespace eddy::app
