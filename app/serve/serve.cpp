#include "app/serve/serve.hpp"

#include <cstdio>

#include "app/admin/admin_api.hpp"
#include "app/run/status.hpp"
#include "app/serve/pipeline_routes.hpp"
#include "core/base/confined_path.hpp"
#include "net/http/url.hpp"
#include "net/socket/address.hpp"
#include "store/journal.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

/// At startup, the longest that a slow pipeline may hold up the other pipelines' callers.
constexpr duration max_startup_queueing = 2s;
/// At startup, the longest that a slow pipeline may keep `/ready` failing.
constexpr duration max_startup_unready = 30s;

std::string base_url_of(const serve_options& where, const http_settings& http) {
  if (where.public_url.empty()) return url_of_listener(http.address, !http.cert_file.empty());
  if (!net::parse_url(where.public_url)) {
    throw std::invalid_argument{"expected --public-url to be like https://hooks.example.com"};
  }
  return where.public_url.substr(0, where.public_url.find_last_not_of('/') + 1);
}

/// Implements `eddy serve`: owns the store, the registries and the admin API. Lives on the control
/// shard.
class pipeline_host {
 public:
  pipeline_host(const serve_options& where, const run_options& options, process_settings process)
      : process_{std::move(process)},
        lock_{lock_data_dir(options.data_dir)},
        journal_path_{store::journal_path(options.data_dir)},
        deployer_{options},
        store_{options.data_dir},
        commands_{deployer_, store_, pipelines_, events_, base_url_of(where, process_.config.http)},
        admin_{where.admin, {"serve", deployer_, [this] { return pipelines_.running(); }}} {
    add_pipeline_routes(admin_.router(), commands_, process_, deployer_.loop());
  }

  int run() {
    return deployer_.run([this] { return main_loop(); });
  }

 private:
  future<void> main_loop() {
    bool started = false;
    try {
      co_await start();
      started = true;
    } catch (const std::exception& thrown) {
      deployer_.fail_with(thrown.what());
    }
    while (started && deployer_.stop_signals() == 0) {
      pipelines_.stop_failed();
      if (deployer_.take_sighup()) {
        log::write(log::level::warn, "SIGHUP reloads nothing here; use eddy pipeline restart");
      }
      co_await deployer_.next_event();
    }
    co_await shut_down();
  }

  future<void> start() {
    const auto& config = process_.config;
    const auto services =
        status_.endpoints([this] { return restored_.load(); },
                          [this](const std::string& own) { return pipelines_.with_metrics(own); });
    const auto own =
        plan_listeners(config, services, deployer_.context_for(config, {status_.meters()}));
    if (!own) throw std::runtime_error{own.error().summary};
    if (std::ranges::find(*own, admin_.address(), &actors::listener_config::address) !=
        own->end()) {
      throw std::invalid_argument{"the admin API needs an address of its own"};
    }
    if (const auto bound = deployer_.listeners().bind(*own); !bound) {
      throw std::runtime_error{bound.error().summary};
    }
    routes_.add_process_listeners(*own);

    auto opening = admin_.open();
    if (const auto opened = co_await opening; !opened) {
      throw std::runtime_error{opened.error().summary};
    }
    routes_.add_process_listeners(admin_.listeners());

    co_await commands_.restore();
    co_await deployer_.wait_until([this] { return commands_.idle(); }, max_startup_queueing);
    routes_.open();
    status_.record_deploy();
    await_restored();
  }

  detached await_restored() {
    co_await deployer_.wait_until(
        [this] { return commands_.idle() || deployer_.stop_signals() != 0; }, max_startup_unready);
    restored_ = true;
    if (deployer_.stop_signals() != 0) co_return;
    // The journal need not exist yet: a pipeline that is published later may leave entries behind.
    store::journal::at(journal_path_)
        .watch_unclaimed(status_.meters()->add(store::unclaimed_entries, {}));
  }

  future<void> shut_down() {
    const auto& config = process_.config;
    log::write(log::level::info, "shutting down");
    status_.set_draining();
    if (deployer_.stop_signals() != 0)
      co_await deployer_.sleep_unless_stopped(config.drain_delay, 1);
    const auto timeout = deployer_.shutdown_timeout(config);
    const auto deadline = from_now(timeout);
    co_await deployer_.wait_until(
        [this] { return commands_.idle() || deployer_.stop_signals() > 1; }, timeout);
    if (!commands_.idle()) deployer_.abandon();
    pipelines_.release_deployments();
    co_await deployer_.shut_down(deadline - clock::now());
  }

  process_settings process_;
  file_descriptor lock_;
  std::filesystem::path journal_path_;
  status status_;
  std::atomic<bool> restored_ = false;
  deployer deployer_;
  pipeline_store store_;
  event_log events_{store_, deployer_.loop()};
  route_registry routes_{deployer_.listeners(), process_.config.http.address};
  pipeline_registry pipelines_{deployer_, store_, routes_, process_};
  lifecycle commands_;
  admin_api admin_;
};

}  // namespace

int serve(const serve_options& where, const run_options& options) {
  catch_early_sighup();
  protect_data_dir(options.data_dir);
  if (!net::parse_host_port(where.address)) {
    throw std::invalid_argument{"expected --address as host:port, as in 0.0.0.0:4195"};
  }
  config::diagnostics problems{"eddy serve"};
  auto process = read_process_settings(where.address, options, problems);
  std::fputs(problems.to_string().c_str(), stderr);
  if (!process) return 1;

  configure_log(process->config.logger);
  const int exit_status = pipeline_host{where, options, std::move(*process)}.run();
  log::flush();
  return exit_status;
}

}  // namespace eddy::app
