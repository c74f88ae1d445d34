#include "app/serve/lifecycle.hpp"

#include <array>

#include <fmt/core.h>

#include "app/admin/admin_error.hpp"
#include "app/unix_time.hpp"
#include "core/encoding/percent.hpp"
#include "net/socket/address.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

void require_same_realtime(const stored_pipeline& stored, bool wanted) {
  if (!stored.published || stored.published->realtime == wanted) return;
  throw admin_error{
      admin_error::conflict,
      fmt::format("realtime cannot change once a pipeline is published, and here it is "
                  "{}; use another name, or delete the pipeline first",
                  !wanted)};
}

const stored_version& published_of(const std::string& name, const stored_pipeline& stored) {
  if (!stored.published)
    throw admin_error{admin_error::conflict, name + " has never been published"};
  return *stored.published;
}

const char* draft_state(const stored_pipeline& stored) {
  constexpr std::array stages{"saved", "validated", "tested"};
  if (stored.published && stored.published->config == stored.draft) return "published";
  return stages.at(static_cast<std::size_t>(stored.stage));
}

value describe_version(const stored_version& one, const stored_pipeline& owner) {
  return value::object{
      {"version", one.number},
      {"previous", one.previous != 0 ? value{one.previous} : value{}},
      {"published", owner.published && owner.published->number == one.number},
      {"created_at", one.created_ms != 0 ? value{timestamp_of(one.created_ms)} : value{}}};
}

}  // namespace

std::string url_of_listener(const std::string& address, bool secure) {
  auto [host, port] = net::parse_host_port(address).value();
  if (host.empty() || host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  if (host.find(':') != std::string::npos) host = '[' + host + ']';
  return fmt::format("{}://{}:{}", secure ? "https" : "http", host, port);
}

future<lifecycle::command_lock> lifecycle::lock_pipeline(std::string name) {
  co_await deployer_.wait_until([&] { return !busy_.contains(name); }, duration::max());
  if (deployer_.stop_signals() != 0)
    throw admin_error{admin_error::shutting_down, "it is shutting down"};
  busy_.insert(name);
  co_return command_lock{nullptr, [this, name](void*) { busy_.erase(name); }};
}

future<stored_pipeline> lifecycle::load(std::string name) {
  auto stored = co_await store_.submit(deployer_.loop(), [&] { return store_.find(name); });
  if (!stored) throw admin_error{admin_error::not_found, "there is no pipeline named " + name};
  co_return std::move(*stored);
}

future<stored_version> lifecycle::load_version(std::string name, version_number number) {
  auto found =
      co_await store_.submit(deployer_.loop(), [&] { return store_.find_version(name, number); });
  if (found) co_return std::move(*found);
  throw admin_error{admin_error::not_found, fmt::format("{} has no version {}", name, number)};
}

future<void> lifecycle::set_stage(std::string name, draft_stage stage) {
  co_await store_.submit(deployer_.loop(), [&] { store_.set_stage(name, stage); });
}

future<void> lifecycle::restore() {
  std::map<std::string, std::optional<stored_version>> stored;
  co_await store_.submit(deployer_.loop(), [&] {
    for (const auto& name : store_.names()) {
      stored[name] = store_.find(name).value_or(stored_pipeline{}).published;
    }
  });
  for (const auto& [name, published] : stored) {
    if (published) pipelines_.mount_placeholder(name, *published);
  }
  if (deployer_.stop_signals() != 0) co_return;
  for (auto& [name, published] : stored) {
    restore_one(name, std::move(published), lock_pipeline(name).take());
  }
}

detached lifecycle::restore_one(std::string name, std::optional<stored_version> published,
                                [[maybe_unused]] command_lock held) {
  auto restoring = pipelines_.restore(std::move(name), std::move(published));
  co_await restoring;
}

future<value> lifecycle::list() {
  std::map<std::string, value> rows;
  co_await store_.submit(deployer_.loop(), [&] {
    for (const auto& name : store_.names()) {
      const auto stored = store_.find(name);
      const auto* live = stored && stored->published ? &*stored->published : nullptr;
      rows[name] =
          value::object{{"name", name},
                        {"state", stored ? "draft" : "deleting"},
                        {"draft", stored ? value{draft_state(*stored)} : value{}},
                        {"version", live != nullptr ? value{live->number} : value{}},
                        {"realtime", live != nullptr ? value{live->realtime} : value{}},
                        {"urls", live != nullptr ? urls_of(live->routes) : value::array{}}};
    }
  });
  value::array all;
  for (auto& [name, row] : rows) {
    const auto now = pipelines_.state_of(name);
    if (!now.state.empty()) row.set("state", now.state);
    row.set("reason", now.reason.empty() ? value{} : value{now.reason});
    row.set("finishing", value::array(now.finishing.begin(), now.finishing.end()));
    all.push_back(std::move(row));
  }
  co_return value::object{{"pipelines", std::move(all)}};
}

future<value> lifecycle::draft(std::string name) {
  auto finding = load(name);
  const auto stored = co_await finding;
  co_return value::object{
      {"name", name},
      {"text", stored.draft},
      {"draft", draft_state(stored)},
      {"version", stored.published ? value{stored.published->number} : value{}}};
}

future<value> lifecycle::put(std::string name, std::string text) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  const auto realtime = co_await deployer_.off_shard([&] { return realtime_flag(text); });
  const auto* state = co_await store_.submit(deployer_.loop(), [&] {
    if (const auto stored = store_.find(name); stored && realtime) {
      require_same_realtime(*stored, *realtime);
    }
    store_.put_draft(name, text);
    return draft_state(store_.find(name).value());
  });
  co_return value::object{{"draft", state}};
}

future<hosted_config> lifecycle::checked_draft(std::string name, const stored_pipeline& stored) {
  auto reading = pipelines_.read(name, stored.draft);
  auto found = co_await reading;
  if (!found.config) {
    auto demoting = set_stage(name, draft_stage::saved);
    co_await demoting;
    throw admin_error{admin_error::unprocessable, "the draft has errors:\n" + found.problems};
  }
  require_same_realtime(stored, found.config->realtime);
  co_return found;
}

future<value> lifecycle::validate(std::string name) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  auto finding = load(name);
  const auto stored = co_await finding;
  auto checking = checked_draft(name, stored);
  const auto found = co_await checking;
  auto promoting = set_stage(name, std::max(stored.stage, draft_stage::validated));
  co_await promoting;
  co_return value::object{{"warnings", found.problems}};
}

future<value> lifecycle::test(std::string name, test_run_request request) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  auto finding = load(name);
  const auto stored = co_await finding;
  auto checking = checked_draft(name, stored);
  auto found = co_await checking;

  const auto credentials = found.config->credentials();
  redactor secrets;
  for (const auto& [header, text] : request.headers) secrets.add_header(header, text, credentials);
  auto trying = run_draft_test(deployer_, std::move(*found.config), std::move(request), secrets);
  auto report = co_await trying;
  const bool passed = report.failure.empty();
  value result{value::object{
      {"passed", passed}, {"nodes", std::move(report.nodes)}, {"warnings", found.problems}}};
  if (!passed) result.set("detail", "the test failed: " + report.failure);
  if (report.status) {
    result.set("response",
               value::object{{"status", *report.status}, {"body", secrets.excerpt(report.body)}});
  }

  // The log is stored, so it also hides the values of the config's variables, which the response to
  // the test may show.
  for (const auto& content : found.variable_values) secrets.add(content);
  named_values outcome;
  named_values response;
  if (!passed) outcome.emplace_back("error", secrets.excerpt(report.failure));
  if (report.status) {
    outcome.emplace_back("status", std::to_string(*report.status));
    const auto body = co_await deployer_.off_shard(
        [&] { return without_credentials(std::move(report.body), credentials); });
    response.emplace_back("response", secrets.excerpt(body));
  }
  events_.record(name, passed ? "test passed" : "test failed", outcome, response);
  auto recording = set_stage(name, passed ? draft_stage::tested : draft_stage::validated);
  co_await recording;
  co_return result;
}

future<value> lifecycle::switch_to(std::string name, stored_version version, const char* event) {
  auto reading = pipelines_.read(name, version.config);
  auto found = co_await reading;
  if (!found.config)
    throw admin_error{admin_error::unprocessable, "the config has errors now:\n" + found.problems};
  auto finding = load(name);
  const auto stored = co_await finding;
  require_same_realtime(stored, found.config->realtime);
  const auto addresses = urls_of(claims_of(*found.config));
  auto switching = pipelines_.switch_to(name, std::move(*found.config), std::move(version));
  const auto number = co_await switching;
  events_.record(name, event, {{"version", std::to_string(number)}});
  co_return value::object{{"version", number}, {"urls", addresses}, {"warnings", found.problems}};
}

future<value> lifecycle::publish(std::string name, std::string reviewed) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  auto finding = load(name);
  const auto stored = co_await finding;
  if (!reviewed.empty() && reviewed != stored.draft) {
    throw admin_error{admin_error::conflict, "someone has changed the draft; review it again"};
  }
  if (stored.stage != draft_stage::tested) {
    throw admin_error{
        admin_error::conflict,
        fmt::format("the draft has not been {}tested as it now stands; "
                    "run eddy pipeline test {}, until that passes",
                    stored.stage == draft_stage::saved ? "validated and " : "", name)};
  }
  stored_version next{.config = stored.draft};
  if (const auto& live = stored.published) {
    next.previous = live->number;
    // Publishing an unchanged draft keeps its version, so a rollback still reaches a different
    // config.
    if (live->config == stored.draft) next = *live;
  }
  auto switching = switch_to(name, std::move(next), "published");
  co_return co_await switching;
}

future<value> lifecycle::rollback(std::string name, std::optional<version_number> number) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  auto finding = load(name);
  const auto stored = co_await finding;
  const auto& live = published_of(name, stored);
  if (!number && live.previous == 0) {
    throw admin_error{admin_error::conflict,
                      fmt::format("version {} has no earlier version to go back to", live.number)};
  }
  auto loading = load_version(name, number.value_or(live.previous));
  auto earlier = co_await loading;
  auto switching = switch_to(name, std::move(earlier), "rolled back");
  co_return co_await switching;
}

future<value> lifecycle::restart(std::string name) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  auto finding = load(name);
  const auto stored = co_await finding;
  auto switching = switch_to(name, published_of(name, stored), "restarted");
  co_return co_await switching;
}

future<value> lifecycle::remove(std::string name) {
  auto waiting = lock_pipeline(name);
  const auto held = co_await waiting;
  // Skip the existence check for a pipeline with a failure. If it is already deleted, deleting it
  // again retries its unfinished work.
  if (pipelines_.state_of(name).reason.empty()) {
    auto finding = load(name);
    co_await finding;
  }
  auto removing = pipelines_.remove(name);
  co_await removing;
  events_.record(name, "deleted");
  const auto done = [&] { return pipelines_.state_of(name).finishing.empty(); };
  const bool finished = co_await deployer_.wait_until(done, 2s);
  co_return value::object{{"finished", finished && pipelines_.state_of(name).reason.empty()}};
}

value lifecycle::urls_of(const std::vector<route_binding>& routes) const {
  value::array all;
  for (const auto& route : routes) {
    if (route.issues_tokens) continue;
    const value url{
        (route.address.empty() ? base_url_ : url_of_listener(route.address, route.secure)) +
        percent_encode(route.path.text(), "/{}:@!$&'()*+,;=")};
    if (std::ranges::find(all, url) == all.end()) all.push_back(url);
  }
  return all;
}

future<value> lifecycle::urls(std::string name) {
  auto finding = load(name);
  const auto stored = co_await finding;
  value addresses;
  if (stored.published) {
    addresses = urls_of(stored.published->routes);
  } else {
    auto reading = pipelines_.read(name, stored.draft);
    const auto found = co_await reading;
    if (!found.config)
      throw admin_error{admin_error::unprocessable, "the draft has errors:\n" + found.problems};
    addresses = urls_of(claims_of(*found.config));
  }
  if (addresses.items().empty()) {
    throw admin_error{admin_error::conflict, name + " has no HTTP input, and so no URL"};
  }
  co_return value::object{{"urls", addresses}, {"published", stored.published.has_value()}};
}

future<value> lifecycle::logs(std::string name) {
  events_.flush();
  const auto lines = co_await store_.submit(deployer_.loop(), [&] { return store_.log_of(name); });
  if (lines.empty()) {
    auto finding = load(name);
    co_await finding;
  }
  co_return value::object{{"lines", value::array(lines.begin(), lines.end())}};
}

future<value> lifecycle::versions(std::string name) {
  auto finding = load(name);
  const auto stored = co_await finding;
  auto all = co_await store_.submit(deployer_.loop(), [&] {
    value::array rows;
    for (const auto& one : store_.list_versions(name))
      rows.push_back(describe_version(one, stored));
    return rows;
  });
  co_return value::object{{"versions", std::move(all)}};
}

future<value> lifecycle::version(std::string name, version_number number) {
  auto finding = load(name);
  const auto stored = co_await finding;
  auto loading = load_version(name, number);
  const auto found = co_await loading;
  auto shown = describe_version(found, stored);
  shown.set("text", found.config);
  co_return shown;
}

value::array lifecycle::runs_of(const std::string& name, std::string_view prefix) const {
  using std::chrono::floor;
  value::array all;
  for (const auto& one : pipelines_.runs_of(name)) {
    const auto id = one.id.text();
    if (!id.starts_with(prefix)) continue;
    const auto micros = floor<std::chrono::microseconds>(one.took).count();
    all.emplace_back(value::object{{"run_id", id},
                                   {"time", timestamp_of(one.ended_unix_ms - (micros / 1000))},
                                   {"route", one.route},
                                   {"status", one.status},
                                   {"duration_ms", static_cast<double>(micros) / 1000}});
  }
  return all;
}

future<value> lifecycle::runs(std::string name, std::string prefix) {
  auto finding = load(name);
  co_await finding;
  co_return value::object{{"runs", runs_of(name, prefix)}};
}

future<value> lifecycle::run(std::string name, std::string id) {
  if (id.size() != request_id{}.text().size()) {
    throw admin_error{admin_error::bad_request, "a run ID has 32 hexadecimal digits"};
  }
  events_.flush();
  const auto lines = co_await store_.submit(deployer_.loop(), [&] {
    auto all = store_.log_of(name);
    const auto field = "request_id=" + id;
    std::erase_if(all, [&](const auto& line) { return line.find(field) == std::string::npos; });
    return all;
  });
  const auto kept = runs_of(name, id);
  if (kept.empty() && lines.empty()) {
    throw admin_error{admin_error::not_found, name + " has no recent run with this ID"};
  }
  co_return value::object{{"run", kept.empty() ? value{} : kept.front()},
                          {"lines", value::array(lines.begin(), lines.end())}};
}

}  // namespace eddy::app
