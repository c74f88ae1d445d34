#include "app/serve/pipeline_registry.hpp"

#include <fmt/core.h>

#include "app/admin/admin_error.hpp"
#include "app/run/status.hpp"
#include "app/serve/exposition.hpp"
#include "core/telemetry/pipeline_log.hpp"

namespace eddy::app {
namespace {

constexpr metrics::family pipeline_up{"eddy_pipeline_up", metrics::kind::gauge,
                                      "0 for a pipeline that failed, or could not be started."};

std::string without_last_break(std::string lines) {
  if (lines.ends_with('\n')) lines.pop_back();
  return lines;
}

}  // namespace

future<hosted_config> pipeline_registry::read(std::string name, std::string text) {
  auto found = co_await deployer_.off_shard([&] { return read_hosted(name, text, process_); });
  found.problems = without_last_break(std::move(found.problems));
  co_return found;
}

pipeline_registry::pipeline_entry& pipeline_registry::find_or_add(const std::string& name) {
  const std::lock_guard lock{mutex_};
  auto& entry = entries_[name];
  if (!entry.up) entry.up = entry.shared.meters->add(pipeline_up, {});
  entry.deleted = false;
  return entry;
}

void pipeline_registry::forget_if_gone(const std::string& name) {
  const std::lock_guard lock{mutex_};
  const auto& entry = entries_.at(name);
  if (entry.deleted && entry.running_versions.empty() && entry.drain_failure.empty())
    entries_.erase(name);
}

void pipeline_registry::mount_placeholder(const std::string& name,
                                          const stored_version& published) {
  auto& entry = find_or_add(name);
  entry.version = published.number;
  routes_.mount_placeholder(
      name, published.routes,
      {.context = deployer_.context_for({.name = name}, entry.shared), .callers = entry.callers});
}

future<void> pipeline_registry::restore(std::string name, std::optional<stored_version> published) {
  try {
    if (!published) {
      auto& entry = find_or_add(name);
      co_await resume_unfinished(name, 0);
      entry.deleted = true;
      co_return forget_if_gone(name);
    }
    auto reading = read(name, published->config);
    auto found = co_await reading;
    if (!found.config) {
      auto resuming = resume_unfinished(name, published->number);
      co_await resuming;
      throw admin_error{admin_error::unprocessable, found.problems};
    }
    auto switching = switch_to(name, std::move(*found.config), std::move(*published));
    co_await switching;
  } catch (const std::exception& thrown) {
    record_failure(name, "cannot start the pipeline", thrown.what());
  }
}

future<version_number> pipeline_registry::switch_to(std::string name, settings config,
                                                    stored_version version) {
  version.realtime = config.realtime;
  version.routes = claims_of(config);
  if (const auto reserved = routes_.reserve(name, version.routes); !reserved) {
    throw admin_error{admin_error::conflict, reserved.error().summary};
  }
  auto& entry = find_or_add(name);
  deployment* next = nullptr;
  try {
    // Journal entries go to the deployment that opened their queue last, so the unfinished versions
    // must start before the new version.
    if (entry.current == nullptr || !entry.drain_failure.empty()) {
      auto resuming = resume_unfinished(name, version.number);
      co_await resuming;
    }
    next = &deployer_.add(std::move(config), entry.shared);
    auto starting = start(name, *next, std::move(version));
    const auto number = co_await starting;
    entry.version = number;
  } catch (const std::exception&) {
    routes_.release(name);
    entry.deleted = entry.version == 0;
    forget_if_gone(name);
    throw;
  }
  track(name, *next, entry.version);
  for (auto& listener_cfg : next->listener_configs) {
    listener_cfg.owner.callers = entry.callers;
    listener_cfg.owner.runs = entry.runs;
  }
  routes_.mount(name, next->listener_configs);
  entry.failure.clear();
  entry.up.set(1);

  entry.switching = true;
  co_await deployer_.take_over(*next, std::exchange(entry.current, next));
  entry.switching = false;
  stop_failed();
  co_return entry.version;
}

future<version_number> pipeline_registry::start(std::string name, deployment& next,
                                                stored_version version) {
  auto opening = deployer_.open(next, {}, entries_.at(name).current);
  if (const auto opened = co_await opening; !opened) {
    throw admin_error{admin_error::unprocessable,
                      "it cannot be started: " + opened.error().summary};
  }
  // Store the version before it takes a request. Otherwise a crash could leave journal entries that
  // no stored version reads.
  const bool journals = next.pipeline->has_backlog();
  try {
    co_return co_await store_.submit(deployer_.loop(),
                                     [&] { return store_.publish(name, version, journals); });
  } catch (const std::exception&) {
    deployer_.listeners().unbind_unserved(next.listener_configs);
    deployer_.retire(next);
    throw;
  }
}

void pipeline_registry::track(const std::string& name, deployment& started, version_number number) {
  entries_.at(name).running_versions.insert(number);
  started.on_retired = [this, name, number, failure = started.failure](bool complete) {
    auto& entry = entries_.at(name);
    entry.running_versions.erase(entry.running_versions.find(number));
    if (const auto reason = failure->get()) {
      entry.drain_failure = fmt::format("version {} failed: {}", number, *reason);
      log::write_for(name, log::level::error, "a replaced version failed",
                     {{"error", entry.drain_failure}});
    } else if (complete && !entry.running_versions.contains(number)) {
      store_.thread().post([&store = store_, name, number] {
        try {
          store.mark_finished(name, number);
        } catch (const std::exception& thrown) {
          // Harmless: the next start resumes the version and finds that it has no work.
          log::write(log::level::error, "cannot store that a version has finished",
                     {{"error", thrown.what()}, {"pipeline", name}});
        }
      });
    }
    forget_if_gone(name);
  };
}

future<void> pipeline_registry::resume_unfinished(std::string name, version_number except) {
  auto versions = co_await store_.submit(deployer_.loop(), [&] { return store_.unfinished(name); });
  auto& entry = entries_.at(name);
  entry.drain_failure.clear();
  for (auto& version : versions) {
    const auto number = version.number;
    if (number == except || entry.running_versions.contains(number)) continue;
    auto resuming = resume(name, std::move(version));
    if (const auto resumed = co_await resuming; !resumed) {
      entry.drain_failure =
          fmt::format("version {} cannot be started: {}", number, resumed.error().summary);
      log::write_for(name, log::level::error, "journalled work has to wait",
                     {{"error", entry.drain_failure}});
    }
  }
}

future<result<void>> pipeline_registry::resume(std::string name, stored_version version) {
  auto reading = read(name, std::move(version.config));
  auto found = co_await reading;
  if (!found.config) co_return fail(fault::invalid, found.problems);
  auto& old = deployer_.add(std::move(*found.config), entries_.at(name).shared);
  auto opening = deployer_.open_without_listeners(old);
  if (auto opened = co_await opening; !opened) co_return opened;
  track(name, old, version.number);
  old.pipeline->stop_sources();
  old.pipeline->start_sources();
  deployer_.retire(old);
  co_return result<void>{};
}

future<void> pipeline_registry::remove(std::string name) {
  co_await store_.submit(deployer_.loop(), [&] { store_.remove(name); });
  auto& entry = find_or_add(name);
  routes_.unmount(name);
  entry.version = 0;
  entry.failure.clear();
  entry.up.set(0);
  auto* last = std::exchange(entry.current, nullptr);
  if (last != nullptr) deployer_.retire(*last);
  if (last == nullptr || !entry.drain_failure.empty()) {
    auto resuming = resume_unfinished(name, 0);
    co_await resuming;
  }
  entry.deleted = true;
  forget_if_gone(name);
}

void pipeline_registry::stop_failed() {
  for (auto& [name, entry] : entries_) {
    if (entry.current == nullptr || entry.switching) continue;
    const auto reason = entry.current->failure->get();
    if (!reason) continue;
    record_failure(name, "the pipeline has failed", *reason);
    routes_.mark_unavailable(name);
    // The version stays unfinished in the store, and may be restarted before this deployment has
    // drained.
    entry.running_versions.erase(entry.running_versions.find(entry.version));
    entry.current->on_retired = nullptr;
    deployer_.retire_leaving_backlog(*std::exchange(entry.current, nullptr));
  }
}

void pipeline_registry::release_deployments() {
  for (auto& [name, entry] : entries_) entry.current = nullptr;
}

void pipeline_registry::record_failure(const std::string& name, std::string_view what,
                                       const std::string& reason) {
  auto& entry = entries_.at(name);
  entry.failure = reason;
  entry.up.set(0);
  log::write_for(name, log::level::error, what, {{"error", reason}});
}

pipeline_registry::runtime_state pipeline_registry::state_of(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return {};
  const auto& entry = found->second;
  runtime_state now{.reason = entry.drain_failure};
  std::ranges::unique_copy(entry.running_versions, std::back_inserter(now.finishing));
  if (entry.current != nullptr) {
    std::erase(now.finishing, entry.version);
    const auto cause = entry.current->pipeline->unready();
    now.state = entry.current->input_ended ? "finished" : cause ? "unready" : "running";
    if (cause) now.reason = cause->summary;
  } else if (!entry.failure.empty()) {
    now.state = "failed";
    now.reason = entry.failure;
  } else if (entry.version != 0) {
    now.state = "starting";
  }
  return now;
}

std::vector<const deployment*> pipeline_registry::running() const {
  std::vector<const deployment*> all;
  for (const auto& [name, entry] : entries_) {
    if (entry.current != nullptr) all.push_back(entry.current);
  }
  return all;
}

std::vector<actors::recent_runs::run> pipeline_registry::runs_of(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return {};
  return found->second.runs->newest_first();
}

std::string pipeline_registry::with_metrics(std::string_view own) {
  exposition all;
  all.add(own);
  const std::lock_guard lock{mutex_};
  for (const auto& [name, entry] : entries_) {
    const auto in_memory = entry.shared.meters->add(buffered_bytes, {});
    in_memory.set(static_cast<std::int64_t>(entry.shared.memory->used()));
    all.add(entry.shared.meters->render(), name);
  }
  return all.text();
}

}  // namespace eddy::app
