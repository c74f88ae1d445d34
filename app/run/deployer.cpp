#include "app/run/deployer.hpp"

#include <atomic>
#include <csignal>

#include "core/config/secret_values.hpp"
#include "core/plugin/cache.hpp"
#include "store/journal.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

struct context_with_policy {
  pipeline_policy policy;
  plugin::pipeline_context context;
};

std::atomic<bool> hung_up_early = false;

result<void> concealed(result<void> step, const settings& config) {
  if (!step) step.error().summary = config.secrets->conceal(step.error().summary);
  return step;
}

}  // namespace

void keep_early_hang_ups() {
  std::signal(SIGHUP, [](int) { hung_up_early = true; });
}

deployer::deployer(const run_options& options)
    : data_dir_{options.data_dir}, shards_{options.shards} {}

int deployer::run(const std::function<future<void>()>& life) {
  // A write past the limit on a file's size must fail, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  loop().on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) {
    if (signal == SIGHUP) {
      hung_up_ = true;
    } else {
      ++stop_signals_;
    }
    wake();
  });
  hung_up_ = hung_up_early;
  loop().post([&] { live(life()); });
  shards_.run();
  return exit_status_;
}

detached deployer::live(future<void> life) {
  co_await life;
  shards_.stop();
}

void deployer::wake() {
  if (const auto sleeper = std::exchange(woken_, std::nullopt)) sleeper->set();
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

future<bool> deployer::linger(duration span, unsigned signals) {
  return wait_until([this, signals] { return stop_signals_ > signals; }, span);
}

std::shared_ptr<plugin::pipeline_context> deployer::context_for(const settings& config,
                                                                terms shared) {
  std::erase_if(budgets_, [](const auto& one) { return one.use_count() == 1 && one->used() == 0; });
  budgets_.insert(shared.memory);

  const auto made = std::make_shared<context_with_policy>();
  auto& policy = made->policy;
  policy.memory = std::move(shared.memory);
  policy.limits = config.limits;
  policy.reject_errored = config.error_handling.strategy != "none";
  policy.credentials = config.credentials();
  policy.owned = config.owned;
  policy.file_roots = config.file_roots;
  for (const auto& cache : config.cache_resources.plans) {
    policy.caches[cache.id.label] = cache.prototype;
  }
  made->context = {.name = config.name,
                   .data_dir = data_dir_,
                   .policy = &policy,
                   .meters = std::move(shared.meters),
                   .kept_outputs = config.kept_outputs,
                   .test_observer = std::move(shared.test_observer)};
  return {made, &made->context};
}

deployment& deployer::add(settings config, terms shared) {
  auto& next = deployments_.emplace_back();
  next.config = std::move(config);
  auto context = context_for(next.config, std::move(shared));
  context->abort = [this, failure = next.failure,
                    secrets = next.config.secrets](const std::string& reason) {
    failure->set(secrets->conceal(reason));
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
    front_.unbind_unserved(next.listener_configs);
    retire(next);
  }
  co_return opened;
}

future<result<void>> deployer::open_unlisted(deployment& next) {
  deployment* const none = nullptr;
  auto opened = co_await build(next, none);
  if (!opened) retire(next);
  co_return opened;
}

future<result<void>> deployer::bind(deployment& next, const service_endpoints& services) {
  auto listener_configs =
      co_await off_shard([&] { return plan_listeners(next.config, services, next.context); });
  if (!listener_configs) co_return concealed(fail(listener_configs.error()), next.config);
  next.listener_configs = std::move(*listener_configs);
  co_return concealed(front_.bind(next.listener_configs), next.config);
}

future<result<void>> deployer::build(deployment& next, deployment* const& current) {
  const auto& config = next.config;
  for (const auto& cache : config.cache_resources.plans) {
    auto opened =
        co_await off_shard([&] { return cache.prototype->open(cache.id, *next.context); });
    if (!opened) co_return concealed(std::move(opened), config);
  }
  auto& pipeline =
      next.pipeline.emplace(shards_, config.pipeline_plan(), next.context, [this, &next] {
        next.input_ended = true;
        loop().post([this] { wake(); });
      });
  for (auto& listener_cfg : next.listener_configs) listener_cfg.owner.running = &pipeline;
  co_await wait_until([&] { return pipeline.opened(); }, duration::max());
  if (const auto reason = next.failure->get()) co_return fail(fault::unavailable, *reason);

  // Callers wait in the queue while outputs connect, or a fallback would get their messages.
  const bool replaces_ready = current != nullptr && !current->pipeline->refusal();
  co_await wait_until([&] { return pipeline.fully_connected() || stop_signals_ != 0; }, 1s);
  if (!replaces_ready) co_return result<void>{};

  // A replacement can afford to wait longer.
  co_await wait_until([&] { return !pipeline.refusal() || stop_signals_ != 0; }, 4s);
  if (const auto cause = pipeline.refusal()) co_return fail(*cause);
  co_return result<void>{};
}

future<void> deployer::take_over(deployment& next, deployment* old) {
  if (old != nullptr) {
    // One reader at a time keeps an input's order.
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

void deployer::cut_short(deployment& old) {
  old.backlogs_stopped = true;
  if (old.pipeline) old.pipeline->stop_backlogs();
  retire(old);
}

detached deployer::drain(deployment& old) {
  const auto drained = [&] {
    if (!old.backlogs_stopped && old.failure->get()) cut_short(old);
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
    store::journal::at(file).audit(meters.add(store::unclaimed_entries, {}));
    return true;
  });
}

future<void> deployer::shut_down(duration timeout) {
  stopping_ = true;
  front_.close_all();
  // One that has drained leaves the list at once.
  for (auto each = deployments_.begin(); each != deployments_.end();) cut_short(*each++);
  const auto finished = [this] { return deployments_.empty() && shards_.living_actors() == 0; };
  co_await wait_until([&] { return finished() || stop_signals_ > 1; }, timeout);
  if (finished()) co_return;

  front_.abort_requests();
  // Time for the exchanges that this has cut off to be archived.
  co_await wait_until(finished, 2s);
  abandon();
}

void deployer::abandon() {
  fail_with(stop_signals_ > 1 ? "work was abandoned on a second signal"
                              : "work was abandoned after shutdown_timeout");
  log::flush();
  // Actors and their threads are still busy, so nothing can be destroyed.
  std::_Exit(exit_status_);
}

}  // namespace eddy::app
