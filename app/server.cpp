#include "app/server.hpp"

#include <csignal>
#include <cstdio>
#include <deque>
#include <list>

#include "app/load_settings.hpp"
#include "app/status.hpp"
#include "core/plugin/cache.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

void configure_log(const log::settings& how) { log::configure(how); }

/// Starts, replaces and stops deployments. It runs on the control shard.
class server {
 public:
  explicit server(const run_options& options) : options_{options}, shards_{options.shards} {}

  int run(settings first) {
    shards_.control().on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) {
      if (signal == SIGHUP) {
        reload_wanted_ = true;
      } else {
        ++stop_signals_;
      }
      wake();
    });
    shards_.control().post([&] { live(std::move(first)); });
    shards_.run();
    return exit_status_;
  }

 private:
  detached live(settings first) {
    auto deploying = deploy(std::move(first));
    const auto started = co_await deploying;
    if (!started) fail_with(started.error().summary);
    while (started && !must_stop()) {
      if (std::exchange(reload_wanted_, false)) {
        co_await reload();
      } else {
        co_await woken_.emplace().get_future();
      }
    }
    co_await shut_down();
    shards_.stop();
  }

  bool must_stop() const {
    return stop_signals_ != 0 || current_->input_ended || current_->failure->get();
  }

  void wake() {
    if (const auto sleeper = std::exchange(woken_, std::nullopt)) sleeper->set();
  }

  void fail_with(const std::string& reason) {
    log::write(log::level::fatal, reason);
    exit_status_ = 1;
  }

  /// Polls, which suits the short and rare waits of a start or a stop. False if time ran out.
  future<bool> wait_until(std::function<bool()> done, duration patience) {
    const auto start = clock::now();
    while (!done()) {
      const auto waited = clock::now() - start;
      if (waited >= patience) co_return false;
      co_await sleep(shards_.control(), std::clamp<duration>(waited / 8, 1ms, 100ms));
    }
    co_return true;
  }

  std::shared_ptr<plugin::pipeline_context> context_for(const deployment& next) {
    const auto& config = next.config;
    auto& rules = policies_.emplace_back();
    rules.buffered = policies_.front().buffered;
    rules.limits = config.limits;
    rules.refuse_flagged = config.error_handling.strategy != "none";
    rules.credentials = config.credentials();
    for (const auto& cache : config.cache_resources.plans) {
      rules.caches[cache.id.label] = cache.prototype;
    }
    const auto abort = [this, failure = next.failure](const std::string& reason) {
      failure->set(reason);
      shards_.control().post([this] { wake(); });
    };
    return std::make_shared<plugin::pipeline_context>(config.name, options_.data_dir, &rules,
                                                      status_.meters(), config.kept_outputs, abort);
  }

  /// Builds the new graph, switches to it, and leaves the old one to drain.
  future<result<void>> deploy(settings config) {
    auto& next = deployments_.emplace_back();
    next.config = std::move(config);
    auto prepared = co_await prepare(next);
    if (!prepared) {
      front_.unbind_unserved();
      retire(next);
      co_return prepared;
    }
    front_.serve(next.sites, *next.pipeline);
    configure_log(next.config.logger);
    status_.note_deployed();
    if (auto* old = std::exchange(current_, &next)) {
      // One reader at a time keeps an input's order.
      old->pipeline->stop_sources();
      co_await wait_until([&] { return old->pipeline->sources_finished() || stop_signals_ != 0; },
                          old->config.shutdown_timeout);
      retire(*old);
    }
    next.pipeline->start_sources();
    co_return result<void>{};
  }

  future<result<void>> prepare(deployment& next) {
    const auto& config = next.config;
    const auto context = context_for(next);
    const auto services = status_.endpoints(next);
    auto sites = co_await elsewhere{shards_.control(), &shards_.control().waiters(),
                                    [&] { return plan_sites(config, services, context); }};
    if (!sites) co_return fail(sites.error());
    next.sites = std::move(*sites);
    if (auto bound = front_.bind(next.sites); !bound) co_return bound;

    for (const auto& cache : config.cache_resources.plans) {
      auto opened = co_await elsewhere{shards_.control(), &shards_.control().waiters(),
                                       [&] { return cache.prototype->open(cache.id, *context); }};
      if (!opened) co_return opened;
    }
    auto& pipeline = next.pipeline.emplace(shards_, config.blueprint(), context, [this, &next] {
      next.input_ended = true;
      shards_.control().post([this] { wake(); });
    });
    co_await wait_until([&] { return pipeline.opened(); }, duration::max());
    if (const auto reason = next.failure->get()) co_return fail(fault::unavailable, *reason);

    // Callers wait in the queue while outputs connect. A reload can afford to wait longer.
    const bool replaces_ready = current_ != nullptr && !current_->pipeline->refusal();
    co_await wait_until([&] { return !pipeline.refusal() || stop_signals_ != 0; },
                        replaces_ready ? 5s : 1s);
    if (const auto cause = pipeline.refusal(); cause && replaces_ready) co_return fail(*cause);
    co_return result<void>{};
  }

  detached retire(deployment& old) {
    if (old.pipeline) co_await wait_until([&] { return old.pipeline->drained(); }, duration::max());
    if (const auto reason = old.failure->get(); reason && stopping_) fail_with(*reason);
    deployments_.remove_if([&](const deployment& one) { return &one == &old; });
  }

  future<void> reload() {
    config::diagnostics problems{options_.config_path};
    auto config = co_await elsewhere{shards_.control(), &shards_.control().waiters(), [&] {
                                       return load_settings(options_.config_path, options_.loading,
                                                            options_.data_dir, problems);
                                     }};
    for (const auto& problem : problems.sorted()) {
      log::write(problem.level == config::severity::error ? log::level::error : log::level::warn,
                 problems.to_string(problem));
    }
    result<void> deployed = fail(fault::invalid, "the config has errors");
    // A file that is still being written would otherwise send callers' data to standard output.
    if (config && config->ends_left_out > current_->config.ends_left_out) {
      deployed = fail(fault::invalid, "the config no longer has an input or an output");
    } else if (config) {
      auto deploying = deploy(std::move(*config));
      deployed = co_await deploying;
    }
    if (deployed) {
      log::write(log::level::info, "reloaded the config");
      co_return;
    }
    log::write(log::level::error, "reload failed; the earlier config goes on serving",
               {{"config", options_.config_path}, {"error", deployed.error().summary}});
    status_.note_reload_failed(config ? "the config could not be started; see the log"
                                      : "the config has errors; see the log");
  }

  future<void> shut_down() {
    auto patience = duration{5s};
    if (current_ != nullptr) {
      const auto& config = current_->config;
      patience = config.shutdown_timeout;
      if (current_->input_ended && !current_->failure->get()) {
        co_await wait_until([this] { return stop_signals_ != 0; }, config.shutdown_delay);
      }
      log::write(log::level::info, "shutting down");
      status_.note_draining();
      if (stop_signals_ != 0) {
        co_await wait_until([this] { return stop_signals_ > 1; }, config.drain_delay);
      }
      stopping_ = true;
      front_.close_all();
      current_->pipeline->stop_sources();
      for (auto& one : deployments_) {
        if (one.pipeline) one.pipeline->stop_backlogs();
      }
      retire(*std::exchange(current_, nullptr));
    }
    const auto finished = [this] { return deployments_.empty() && shards_.living_actors() == 0; };
    co_await wait_until([&] { return finished() || stop_signals_ > 1; }, patience);
    if (finished()) co_return;

    front_.give_up();
    co_await wait_until(finished, 200ms);
    fail_with(stop_signals_ > 1 ? "work was abandoned on a second signal"
                                : "work was abandoned after shutdown_timeout");
    log::flush();
    // Actors and their threads are still busy, so nothing can be destroyed.
    std::_Exit(exit_status_);
  }

  const run_options& options_;
  /// Bodies point to these, and can outlive their deployment.
  std::deque<policy> policies_;
  status status_;
  actors::runtime shards_;
  actors::front_desk front_{shards_};
  /// The current one, and those that are starting or draining.
  std::list<deployment> deployments_;
  deployment* current_ = nullptr;

  std::optional<promise<void>> woken_;
  unsigned stop_signals_ = 0;
  bool reload_wanted_ = false;
  bool stopping_ = false;
  int exit_status_ = 0;
};

}  // namespace

int run(const run_options& options) {
  config::diagnostics problems{options.config_path};
  auto config = load_settings(options.config_path, options.loading, options.data_dir, problems);
  std::fputs(problems.to_string().c_str(), stderr);
  if (!config) return 1;

  configure_log(config->logger);
  // A write to a peer that has gone must fail, and not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const int exit_status = server{options}.run(std::move(*config));
  log::flush();
  return exit_status;
}

}  // namespace eddy::app
