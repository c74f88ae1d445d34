#include "app/serve/pipeline_registry.hpp"

#include <fmt/core.h>

#include "app/run/status.hpp"
#include "app/serve/exposition.hpp"
#include "app/serve/refusal.hpp"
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

pipeline_registry::member& pipeline_registry::enrol(const std::string& name) {
  const std::lock_guard lock{mutex_};
  auto& one = members_[name];
  if (!one.up) one.up = one.shared.meters->add(pipeline_up, {});
  one.deleted = false;
  return one;
}

void pipeline_registry::forget_if_gone(const std::string& name) {
  const std::lock_guard lock{mutex_};
  const auto& one = members_.at(name);
  if (one.deleted && one.alive.empty() && one.stuck.empty()) members_.erase(name);
}

void pipeline_registry::hold(const std::string& name, const stored_version& published) {
  auto& one = enrol(name);
  one.version = published.number;
  listeners_.hold(
      name, published.routes,
      {.context = deployer_.context_for({.name = name}, one.shared), .callers = one.callers});
}

future<void> pipeline_registry::restore(std::string name, std::optional<stored_version> published) {
  try {
    if (!published) {
      auto& one = enrol(name);
      co_await resume_unfinished(name, 0);
      one.deleted = true;
      co_return forget_if_gone(name);
    }
    auto reading = read(name, published->config);
    auto found = co_await reading;
    if (!found.config) {
      auto resuming = resume_unfinished(name, published->number);
      co_await resuming;
      throw refusal{refusal::unfit, found.problems};
    }
    auto switching = switch_to(name, std::move(*found.config), std::move(*published));
    co_await switching;
  } catch (const std::exception& thrown) {
    note_failure(name, "cannot start the pipeline", thrown.what());
  }
}

future<version_number> pipeline_registry::switch_to(std::string name, settings config,
                                                    stored_version version) {
  version.realtime = config.realtime;
  version.routes = claims_of(config);
  if (const auto claimed = listeners_.claim(name, version.routes); !claimed) {
    throw refusal{refusal::conflict, claimed.error().summary};
  }
  auto& one = enrol(name);
  deployment* next = nullptr;
  try {
    // The journal's entries go to the last pipeline that claims them, so these start first.
    if (one.current == nullptr || !one.stuck.empty()) {
      auto resuming = resume_unfinished(name, version.number);
      co_await resuming;
    }
    next = &deployer_.add(std::move(config), one.shared);
    auto starting = start(name, *next, std::move(version));
    const auto number = co_await starting;
    one.version = number;
  } catch (const std::exception&) {
    listeners_.release(name);
    one.deleted = one.version == 0;
    forget_if_gone(name);
    throw;
  }
  track(name, *next, one.version);
  for (auto& listener_cfg : next->listener_configs) listener_cfg.owner.callers = one.callers;
  listeners_.mount(name, next->listener_configs);
  one.failure.clear();
  one.up.set(1);

  one.switching = true;
  co_await deployer_.take_over(*next, std::exchange(one.current, next));
  one.switching = false;
  stop_failed();
  co_return one.version;
}

future<version_number> pipeline_registry::start(std::string name, deployment& next,
                                                stored_version version) {
  auto opening = deployer_.open(next, {}, members_.at(name).current);
  if (const auto opened = co_await opening; !opened) {
    throw refusal{refusal::unfit, "it cannot be started: " + opened.error().summary};
  }
  // Stored before it takes a request, so that a crash cannot leave entries that nothing reads.
  const bool journals = next.pipeline->has_backlog();
  try {
    co_return co_await store_.ask(deployer_.loop(),
                                  [&] { return store_.publish(name, version, journals); });
  } catch (const std::exception&) {
    deployer_.front().unbind_unserved(next.listener_configs);
    deployer_.retire(next);
    throw;
  }
}

void pipeline_registry::track(const std::string& name, deployment& started, version_number number) {
  members_.at(name).alive.insert(number);
  started.on_retired = [this, name, number, failure = started.failure](bool complete) {
    auto& one = members_.at(name);
    one.alive.erase(one.alive.find(number));
    if (const auto reason = failure->get()) {
      one.stuck = fmt::format("version {} failed: {}", number, *reason);
      log::write_for(name, log::level::error, "a replaced version failed", {{"error", one.stuck}});
    } else if (complete && !one.alive.contains(number)) {
      store_.thread().post([&store = store_, name, number] {
        try {
          store.note_finished(name, number);
        } catch (const std::exception& thrown) {
          // The next start finds that it has nothing to do.
          log::write(log::level::error, "cannot store that a version has finished",
                     {{"error", thrown.what()}, {"pipeline", name}});
        }
      });
    }
    forget_if_gone(name);
  };
}

future<void> pipeline_registry::resume_unfinished(std::string name, version_number except) {
  auto versions = co_await store_.ask(deployer_.loop(), [&] { return store_.unfinished(name); });
  auto& one = members_.at(name);
  one.stuck.clear();
  for (auto& version : versions) {
    const auto number = version.number;
    if (number == except || one.alive.contains(number)) continue;
    auto resuming = resume(name, std::move(version));
    if (const auto resumed = co_await resuming; !resumed) {
      one.stuck = fmt::format("version {} cannot be started: {}", number, resumed.error().summary);
      log::write_for(name, log::level::error, "journalled work has to wait",
                     {{"error", one.stuck}});
    }
  }
}

future<result<void>> pipeline_registry::resume(std::string name, stored_version version) {
  auto reading = read(name, std::move(version.config));
  auto found = co_await reading;
  if (!found.config) co_return fail(fault::invalid, found.problems);
  auto& old = deployer_.add(std::move(*found.config), members_.at(name).shared);
  auto opening = deployer_.open_unlisted(old);
  if (auto opened = co_await opening; !opened) co_return opened;
  track(name, old, version.number);
  old.pipeline->stop_sources();
  old.pipeline->start_sources();
  deployer_.retire(old);
  co_return result<void>{};
}

future<void> pipeline_registry::remove(std::string name) {
  co_await store_.ask(deployer_.loop(), [&] { store_.remove(name); });
  auto& one = enrol(name);
  listeners_.unmount(name);
  one.version = 0;
  one.failure.clear();
  one.up.set(0);
  auto* last = std::exchange(one.current, nullptr);
  if (last != nullptr) deployer_.retire(*last);
  if (last == nullptr || !one.stuck.empty()) {
    auto resuming = resume_unfinished(name, 0);
    co_await resuming;
  }
  one.deleted = true;
  forget_if_gone(name);
}

void pipeline_registry::stop_failed() {
  for (auto& [name, one] : members_) {
    if (one.current == nullptr || one.switching) continue;
    const auto reason = one.current->failure->get();
    if (!reason) continue;
    note_failure(name, "the pipeline has failed", *reason);
    listeners_.close(name);
    // It stays unfinished in the store, and may be started again before it has drained.
    one.alive.erase(one.alive.find(one.version));
    one.current->on_retired = nullptr;
    deployer_.cut_short(*std::exchange(one.current, nullptr));
  }
}

void pipeline_registry::let_go() {
  for (auto& [name, one] : members_) one.current = nullptr;
}

void pipeline_registry::note_failure(const std::string& name, std::string_view what,
                                     const std::string& reason) {
  auto& one = members_.at(name);
  one.failure = reason;
  one.up.set(0);
  log::write_for(name, log::level::error, what, {{"error", reason}});
}

pipeline_registry::condition pipeline_registry::condition_of(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) return {};
  const auto& one = found->second;
  condition now{.reason = one.stuck};
  std::ranges::unique_copy(one.alive, std::back_inserter(now.finishing));
  if (one.current != nullptr) {
    std::erase(now.finishing, one.version);
    const auto cause = one.current->pipeline->refusal();
    now.state = one.current->input_ended ? "finished" : cause ? "unready" : "running";
    if (cause) now.reason = cause->summary;
  } else if (!one.failure.empty()) {
    now.state = "failed";
    now.reason = one.failure;
  } else if (one.version != 0) {
    now.state = "starting";
  }
  return now;
}

std::string pipeline_registry::with_metrics(std::string_view own) {
  exposition all;
  all.add(own);
  const std::lock_guard lock{mutex_};
  for (const auto& [name, one] : members_) {
    const auto in_memory = one.shared.meters->add(buffered_bytes, {});
    in_memory.set(static_cast<std::int64_t>(one.shared.memory->used()));
    all.add(one.shared.meters->render(), name);
  }
  return all.text();
}

}  // namespace eddy::app
