#include "app/run/deployer.hpp"

#include <atomic>
#include <csignal>

#include "app/live/unprocessed_sources.hpp"
#include "core/config/secret_values.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/runtime/component_index.hpp"
#include "store/journal.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

struct context_with_policy {
  pipeline_policy policy;
  plugin::pipeline_context context;
};

std::atomic<bool> early_sighup = false;

result<void> with_secrets_masked(result<void> step, const settings& config) {
  if (!step) step.error().summary = config.secrets->redact(step.error().summary);
  return step;
}

}  // namespace

void catch_early_sighup() {
  // The signal must not fail the read of the config. Not every `signal` restarts a call.
  struct sigaction action{};
  action.sa_handler = [](int) { early_sighup = true; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGHUP, &action, nullptr);
}

deployer::deployer(const run_options& options)
    : data_dir_{options.data_dir}, shards_{options.shards} {}

int deployer::run(const std::function<future<void>()>& main_task) {
  // A write past the file size limit must return an error instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  loop().on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) {
    if (signal == SIGHUP) {
      sighup_pending_ = true;
    } else {
      ++stop_signals_;
    }
    wake();
  });
  sighup_pending_ = early_sighup;
  loop().post([&] { stop_after(main_task()); });
  shards_.run();
  return exit_status_;
}

detached deployer::stop_after(future<void> main_task) {
  co_await main_task;
  co_await flush_spans();
  shards_.stop();
}

void deployer::wake() {
  if (const auto waiter = std::exchange(event_waiter_, std::nullopt)) waiter->set();
}

void deployer::fail_with(const std::string& reason) {
  log::write(log::level::fatal, reason);
  exit_status_ = 1;
}

future<bool> deployer::wait_until(std::function<bool()> done, duration timeout) {
  const auto start = clock::now();
  while (!done()) {
    const auto waited = clock::now() - start;
    if (waited >= timeout) co_return false;
    co_await sleep(loop(), std::clamp<duration>(waited / 8, 1ms, 100ms));
  }
  co_return true;
}

future<bool> deployer::sleep_unless_stopped(duration span, unsigned signals) {
  return wait_until([this, signals] { return stop_signals_ > signals; }, span);
}

std::shared_ptr<plugin::pipeline_context> deployer::context_for(const settings& config,
                                                                shared_state shared) {
  std::erase_if(budgets_, [](const auto& one) { return one.use_count() == 1 && one->used() == 0; });
  budgets_.insert(shared.memory);

  const auto made = std::make_shared<context_with_policy>();
  auto& policy = made->policy;
  policy.memory = std::move(shared.memory);
  policy.limits = config.limits;
  policy.reject_errored = config.error_handling.strategy != "none";
  policy.credentials = config.credentials();
  policy.owned = config.owned;
  policy.identity_headers = config.identity_headers();
  // A query parameter or cookie of that name must not pose as the header in metadata.
  policy.owned.set.insert(policy.identity_headers.begin(), policy.identity_headers.end());
  policy.file_roots = config.file_roots;
  for (const auto& cache : config.cache_resources.plans) {
    policy.caches[cache.id.label] = cache.prototype;
  }
  made->context = {.name = config.name,
                   .data_dir = data_dir_,
                   .policy = &policy,
                   .meters = std::move(shared.meters),
                   .kept_outputs = config.kept_outputs,
                   .test_run = shared.test_record != nullptr};
  if (config.keeps_dead_letters) {
    made->context.components = std::make_shared<plugin::component_index>();
  }
  return {made, &made->context};
}

deployment& deployer::add(settings config, shared_state shared) {
  auto& next = deployments_.emplace_back();
  next.config = std::move(config);
  next.revision = ++last_revision_;
  auto context = context_for(next.config, shared);
  if (shared.observable) {
    auto info = std::make_shared<observe::pipeline_info>(
        observe::pipeline_info{context->name, context->policy->credentials, next.config.secrets,
                               unprocessed_sources(next.config.pipeline_plan())});
    observe::pipeline_observer observer{std::move(info), std::move(shared.test_record)};
    if (next.config.tracing && !context->test_run) {
      spans_.attach(observer, *next.config.tracing, *context->meters, loop());
    }
    context->observer = std::make_shared<observe::pipeline_observer>(std::move(observer));
  }
  context->abort = [this, failure = next.failure,
                    secrets = next.config.secrets](const std::string& reason) {
    failure->set(secrets->redact(reason));
    loop().post([this] { wake(); });
  };
  next.context = std::move(context);
  return next;
}

future<result<void>> deployer::open(deployment& next, service_endpoints services,
                                    deployment* const& current) {
  auto opened = co_await bind(next, services);
  if (opened) opened = co_await build(next, current);
  if (!opened) {
    listeners_.unbind_unserved(next.listener_configs);
    retire(next);
  }
  co_return opened;
}

future<result<void>> deployer::open_without_listeners(deployment& next) {
  deployment* const none = nullptr;
  auto opened = co_await build(next, none);
  if (!opened) retire(next);
  co_return opened;
}

future<result<void>> deployer::bind(deployment& next, const service_endpoints& services) {
  auto listener_configs =
      co_await off_shard([&] { return plan_listeners(next.config, services, next.context); });
  if (!listener_configs) co_return with_secrets_masked(fail(listener_configs.error()), next.config);
  next.listener_configs = std::move(*listener_configs);
  co_return with_secrets_masked(listeners_.bind(next.listener_configs), next.config);
}

future<result<void>> deployer::build(deployment& next, deployment* const& current) {
  const auto& config = next.config;
  for (const auto& cache : config.cache_resources.plans) {
    auto opened =
        co_await off_shard([&] { return cache.prototype->open(cache.id, *next.context); });
    if (!opened) co_return with_secrets_masked(std::move(opened), config);
  }
  for (const auto& limit : config.rate_limit_resources.plans) {
    auto opened =
        co_await off_shard([&] { return limit.prototype->open(limit.id, *next.context); });
    if (!opened) co_return with_secrets_masked(std::move(opened), config);
  }
  auto& pipeline =
      next.pipeline.emplace(shards_, config.pipeline_plan(), next.context, [this, &next] {
        next.input_ended = true;
        loop().post([this] { wake(); });
      });
  for (auto& listener_cfg : next.listener_configs) listener_cfg.owner.running = &pipeline;
  co_await wait_until([&] { return pipeline.opened(); }, duration::max());
  if (const auto reason = next.failure->get()) co_return fail(fault::unavailable, *reason);

  // Give the outputs time to connect, or the first messages would go to a fallback. Callers wait in
  // the listen backlog meanwhile.
  const bool outputs_worked = current != nullptr && !current->pipeline->refusal();
  const bool inputs_worked = current != nullptr && !current->pipeline->input_failure();
  co_await wait_until([&] { return pipeline.fully_connected() || stop_signals_ != 0; }, 1s);

  // What works now must work in the replacement. The current deployment is still serving, so its
  // replacement can wait longer.
  const auto regression = [&] {
    auto cause = outputs_worked ? pipeline.refusal() : std::nullopt;
    return cause || !inputs_worked ? cause : pipeline.input_failure();
  };
  if (regression()) co_await wait_until([&] { return !regression() || stop_signals_ != 0; }, 4s);
  if (const auto cause = regression()) co_return fail(*cause);
  co_return result<void>{};
}

future<void> deployer::take_over(deployment& next, deployment* old) {
  if (old != nullptr) {
    // The old sources finish before the new ones start, to keep each input's order.
    old->pipeline->stop_sources();
    co_await wait_until([&] { return old->pipeline->sources_finished() || stop_signals_ != 0; },
                        drain_timeout(old->config));
    retire(*old);
  }
  next.pipeline->start_sources();
}

void deployer::retire(deployment& old) {
  if (std::exchange(old.retiring, true)) return;
  if (old.pipeline) old.pipeline->stop_sources();
  drain(old);
}

void deployer::retire_leaving_backlog(deployment& old) {
  old.backlogs_stopped = true;
  if (old.pipeline) old.pipeline->stop_backlogs();
  retire(old);
}

detached deployer::drain(deployment& old) {
  const auto drained = [&] {
    if (!old.backlogs_stopped && old.failure->get()) retire_leaving_backlog(old);
    return old.pipeline->drained();
  };
  if (old.pipeline) co_await wait_until(drained, duration::max());
  if (const auto reason = old.failure->get(); reason && stopping_) fail_with(*reason);
  if (old.on_retired) old.on_retired(!old.backlogs_stopped);
  deployments_.remove_if([&](const deployment& one) { return &one == &old; });
}

future<void> deployer::audit_journal(metrics::registry& meters) {
  if (audited_) co_return;
  audited_ = co_await off_shard([&] {
    const auto file = store::journal_path(data_dir_);
    std::error_code unreadable;
    if (!std::filesystem::exists(file, unreadable)) return false;
    store::journal::at(file).watch_unclaimed(meters.add(store::unclaimed_entries, {}));
    return true;
  });
}

future<void> deployer::shut_down(duration timeout) {
  stopping_ = true;
  listeners_.close_all();
  // Advance the iterator first, because a deployment that has drained is erased at once.
  for (auto each = deployments_.begin(); each != deployments_.end();)
    retire_leaving_backlog(*each++);
  const auto finished = [this] { return deployments_.empty() && shards_.living_actors() == 0; };
  co_await wait_until([&] { return finished() || stop_signals_ > 1; }, timeout);
  if (finished()) co_return;

  listeners_.abort_requests();
  // Allow time to archive the exchanges that were just aborted.
  co_await wait_until(finished, 2s);
  co_await flush_spans();
  abandon();
}

future<void> deployer::flush_spans() {
  spans_.flush();
  co_await wait_until([this] { return spans_.finished() || stop_signals_ > 1; }, 2s);
  spans_.abort();
  co_await wait_until([this] { return spans_.finished(); }, 1s);
}

void deployer::abandon() {
  fail_with(stop_signals_ > 1 ? "work was abandoned on a second signal"
                              : "work was abandoned after shutdown_timeout");
  log::flush();
  // Actors and their threads are still busy, so nothing can be destroyed.
  std::_Exit(exit_status_);
}

}  // namespace eddy::app
