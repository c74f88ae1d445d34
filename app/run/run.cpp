#include "app/run/run.hpp"

#include <cstdio>

#include "app/admin/admin_api.hpp"
#include "app/config/load_settings.hpp"
#include "app/run/deployer.hpp"
#include "app/run/status.hpp"
#include "core/base/confined_path.hpp"
#include "core/base/page_decommit.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

std::optional<settings> load_config(const run_options& options, config::diagnostics& problems) {
  if (options.config_text.empty()) {
    return load_settings(options.config_path, options.loading, options.data_dir, problems);
  }
  const auto root = config::load_text(options.config_text, options.loading, problems);
  return root ? read_settings(*root, options.config_path, options.data_dir, problems)
              : std::nullopt;
}

/// Whether `holds` is true of a listener of the config's `http` section or of its routes.
template <class Predicate>
bool any_listener(const settings& config, const Predicate& holds) {
  if (config.http.enabled && holds(&config.http)) return true;
  const auto named_holds = [&](const named_listener& one) { return holds(&one); };
  return std::ranges::any_of(config.listeners, named_holds) ||
         std::ranges::any_of(config.routes(), [&](const plugin::input_plan* plan) {
           return std::ranges::any_of(listeners_of(*plugin::as_route(*plan), config), holds);
         });
}

bool reuses_port(const settings& config) {
  return any_listener(config, [](const plugin::listen_settings* one) { return one->reuse_port; });
}

bool listens_on(const settings& config, const std::string& address) {
  return config.metrics.address == address ||
         any_listener(config,
                      [&](const plugin::listen_settings* one) { return one->address == address; });
}

/// Implements `eddy run`: runs one config and reloads it on SIGHUP. Lives on the control shard.
class config_runner {
 public:
  config_runner(const run_options& options, std::unique_ptr<immediate_decommit> starting)
      : options_{options}, starting_{std::move(starting)}, deployer_{options} {
    if (options.admin.empty()) return;
    admin_.emplace(options.admin, admin_host{"run", deployer_, [this] { return running(); }});
  }

  int run(settings first) {
    return deployer_.run([&] { return main_loop(std::move(first)); });
  }

 private:
  future<void> main_loop(settings first) {
    auto starting = start(std::move(first));
    const auto started = co_await starting;
    starting_.reset();
    if (!started) deployer_.fail_with(started.error().summary);
    while (started && !must_stop()) {
      if (deployer_.take_sighup()) {
        co_await reload();
      } else {
        co_await deployer_.next_event();
      }
    }
    co_await shut_down();
  }

  bool must_stop() const {
    return deployer_.stop_signals() != 0 || current_->input_ended || current_->failure->get();
  }

  std::vector<const deployment*> running() const {
    if (current_ == nullptr || deployer_.stopping()) return {};
    return {current_};
  }

  future<result<void>> start(settings first) {
    if (admin_) {
      auto opening = admin_->open(reuses_port(first));
      if (auto opened = co_await opening; !opened) co_return opened;
    }
    auto deploying = deploy(std::move(first));
    co_return co_await deploying;
  }

  future<result<void>> deploy(settings config) {
    if (admin_ && listens_on(config, admin_->address())) {
      co_return fail(fault::invalid, "the admin API needs an address of its own");
    }
    auto& next = deployer_.add(std::move(config), {status_.meters(), memory_});
    auto opening = deployer_.open(
        next, status_.endpoints([&next] { return !next.pipeline->unready(); }), current_);
    if (auto opened = co_await opening; !opened) co_return opened;
    auto listeners = next.listener_configs;
    if (admin_) std::ranges::copy(admin_->listeners(), std::back_inserter(listeners));
    deployer_.listeners().serve(listeners);
    configure_log(next.config.logger);
    status_.record_deploy();
    co_await deployer_.take_over(next, std::exchange(current_, &next));
    co_await deployer_.audit_journal(*status_.meters());
    co_return result<void>{};
  }

  future<void> reload() {
    config::diagnostics problems{options_.config_path};
    auto config = co_await deployer_.off_shard([&] { return load_config(options_, problems); });
    for (const auto& problem : problems.sorted()) {
      log::write(problem.level == config::severity::error ? log::level::error : log::level::warn,
                 problems.to_string(problem));
    }
    result<void> deployed = fail(fault::invalid, "the config has errors");
    // A half-written file may lack its output, and the default would print callers' data on
    // standard output.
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
    status_.record_reload_failure(config ? "the config could not be started; see the log"
                                         : "the config has errors; see the log");
  }

  future<void> shut_down() {
    auto timeout = duration{5s};
    if (current_ != nullptr) {
      const auto& config = current_->config;
      timeout = deployer_.shutdown_timeout(config);
      if (current_->input_ended && !current_->failure->get()) {
        co_await deployer_.sleep_unless_stopped(config.shutdown_delay, 0);
      }
      log::write(log::level::info, "shutting down");
      status_.set_draining();
      if (deployer_.stop_signals() != 0)
        co_await deployer_.sleep_unless_stopped(config.drain_delay, 1);
    }
    co_await deployer_.shut_down(timeout);
  }

  const run_options& options_;
  std::unique_ptr<immediate_decommit> starting_;
  status status_;
  std::shared_ptr<memory_budget> memory_ = std::make_shared<memory_budget>();
  deployer deployer_;
  deployment* current_ = nullptr;
  std::optional<admin_api> admin_;
};

}  // namespace

int run(const run_options& options) {
  catch_early_sighup();
  protect_data_dir(options.data_dir);
  config::diagnostics problems{options.config_path};
  // What the start frees, such as the config's tree, is as large as all that it keeps.
  auto starting = std::make_unique<immediate_decommit>();
  auto config = load_config(options, problems);
  std::fputs(problems.to_string().c_str(), stderr);
  if (!config) return 1;

  configure_log(config->logger);
  const int exit_status = config_runner{options, std::move(starting)}.run(std::move(*config));
  log::flush();
  return exit_status;
}

}  // namespace eddy::app
