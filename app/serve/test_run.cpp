#include "app/serve/test_run.hpp"

#include <fmt/core.h>

#include "app/admin/admin_error.hpp"
#include "app/serve/route_binding.hpp"
#include "app/serve/test_run_record.hpp"
#include "core/base/text.hpp"
#include "core/config/units.hpp"
#include "core/encoding/percent.hpp"
#include "core/http/path_readings.hpp"
#include "core/message/body_stream.hpp"
#include "core/plugin/http_route.hpp"
#include "net/http1/upstream_call.hpp"
#include "plugins/lib/http_server/webhook_route.hpp"
#include "plugins/lib/users/directory.hpp"
#include "plugins/lib/users/user_auth.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

/// Replaces the input of a draft that has no HTTP input. Yields the test payload once.
struct payload_source final : plugin::source {
  std::optional<std::string> payload;
  std::shared_ptr<std::atomic<bool>> revocation;

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& /*here*/) override {
    if (!payload) co_return std::nullopt;
    origin->on_failure.owner = failure_owner::input;
    origin->revocation = revocation;
    batch one;
    one.emplace_back(*std::exchange(payload, std::nullopt), metadata{origin});
    co_return one;
  }

  void stop() override {}
};

void replace_input(settings& draft, std::string payload,
                   std::shared_ptr<std::atomic<bool>> revocation) {
  payload_source source;
  source.payload = std::move(payload);
  source.revocation = std::move(revocation);
  auto replacement = plugin::plan_for<plugin::input>(draft.input->id, std::move(source));
  replacement.processors = draft.input->processors;
  draft.input = std::move(replacement);
}

/// Returns why an API key in `headers` is invalid, or an empty string. May block.
std::string api_key_problem(const named_values& headers, const std::filesystem::path& data_dir) {
  for (const auto& [name, secret] : headers) {
    if (secret.empty() || !equal_ignoring_case(name, users::api_key_header)) continue;
    const auto known = users::directory::of(data_dir);
    const auto* all = known->current();
    if (all == nullptr) return "the API key cannot be checked: " + known->problem();
    if (all->with_secret(secret) == nullptr) return "the API key is not the secret of an API user";
  }
  return {};
}

/// Returns the route that matches `target`, or the first route if `target` is empty.
const plugin::input_plan& route_for(const std::vector<plugin::input_plan>& routes,
                                    std::string_view target) {
  const auto path = percent_decode(target.substr(0, target.find('?'))).value_or("");
  const auto whole = path_with_encoded_slashes(target);
  const plugin::input_plan* best = nullptr;
  for (const auto& plan : routes) {
    const auto& pattern = plugin::as_route(plan)->path;
    if (target.empty()) {
      if (pattern.text().find('{') == std::string::npos) return plan;
      throw admin_error{admin_error::bad_request,
                        "the path " + pattern.text() + " has parameters; fill them in with --path"};
    }
    named_values ignored;
    if (!pattern.match(path, ignored) && !(whole && pattern.match(*whole, ignored))) continue;
    if (best == nullptr || pattern.rank() < plugin::as_route(*best)->path.rank()) best = &plan;
  }
  if (best == nullptr)
    throw admin_error{admin_error::bad_request, "no input of the draft has that path"};
  return *best;
}

std::shared_ptr<const net::upstream_request> request_for(const plugin::input_plan& plan,
                                                         test_run_request& asked) {
  const auto& route = *plugin::as_route(plan);
  auto request = std::make_shared<net::upstream_request>();
  request->method = route.allows("POST") ? "POST" : route.allowed_verbs.front();
  request->target = asked.target.empty() ? percent_encode(route.path.text(), "/")
                                         : percent_encode(asked.target, "/?&=%+:@,;");
  request->body = make_payload(pipeline_policy::defaults(), std::move(asked.payload));
  request->headers.add("Content-Type", "application/json");
  if (!route.hosts.empty()) {
    const auto& host = route.hosts.front();
    request->headers.add("Host", host.starts_with('*') ? "test" + host.substr(1) : host);
  }
  for (const auto& [name, text] : route.required_headers) request->headers.add(name, text);
  const auto* webhook = dynamic_cast<const guards::webhook_route*>(&route);
  if (webhook != nullptr && !webhook->instance_id.empty()) {
    request->headers.add(webhook->instance_header, webhook->instance_id);
  }
  for (const auto& [name, text] : asked.headers) request->headers.remove(name);
  for (const auto& [name, text] : asked.headers) {
    if (!text.empty() && !is_hop_by_hop(name)) request->headers.add(name, text);
  }
  return request;
}

/// Sends the request to the draft over a private connection, which needs no listening socket.
future<result<http_response>> call_draft(deployer& runner, actors::listener_config listener_cfg,
                                         std::shared_ptr<const net::upstream_request> request,
                                         instant deadline) {
  auto socket = runner.listeners().connect_privately(listener_cfg);
  if (!socket) co_return fail(socket.error());
  const net::origin server{.authority = "localhost"};
  auto calling = net::call_on(std::make_shared<net::stream>(runner.loop(), std::move(*socket)),
                              server, request, {.deadline = [deadline] { return deadline; }},
                              pipeline_policy::defaults(), nullptr);
  auto response = co_await calling;
  if (!response) co_return fail(response.error().cause);
  auto collecting =
      collect_answer(response->body, pipeline_policy::defaults(), runner.loop(), deadline);
  auto body = co_await collecting;
  if (!body) co_return fail(body.error());
  response->body = std::move(*body);
  co_return std::move(*response);
}

}  // namespace

future<test_run_report> run_draft_test(deployer& runner, settings draft, test_run_request request,
                                       redactor secrets) {
  std::vector<plugin::input_plan> routes;
  for (const auto* plan : draft.routes()) {
    if (!issues_tokens(*plan)) routes.push_back(*plan);
  }
  std::shared_ptr<const net::upstream_request> call;
  const auto revocation = std::make_shared<std::atomic<bool>>(false);
  if (routes.empty()) {
    // Without a route there is no guard, so check the API key here.
    test_run_report refused;
    refused.failure = co_await runner.off_shard(
        [&] { return api_key_problem(request.headers, runner.data_dir()); });
    if (!refused.failure.empty()) co_return refused;
    replace_input(draft, std::move(request.payload), revocation);
  } else {
    call = request_for(route_for(routes, request.target), request);
  }

  const auto record = std::make_shared<test_run_record>(draft, std::move(secrets));
  deployer::shared_state isolated;
  isolated.test_record = record;
  auto& deployed = runner.add(std::move(draft), std::move(isolated));
  auto opening = runner.open_without_listeners(deployed);
  if (const auto opened = co_await opening; !opened) {
    co_return test_run_report{"it cannot be started: " + opened.error().summary};
  }
  const auto interrupted = [&] { return runner.stop_signals() != 0; };
  co_await runner.wait_until([&] { return !deployed.pipeline->refusal() || interrupted(); },
                             std::min<duration>(4s, request.timeout));

  const auto deadline = from_now(request.timeout);
  const auto aborted = deployed.failure;
  const auto retired = std::make_shared<bool>(false);
  deployed.on_retired = [retired](bool /*complete*/) { *retired = true; };
  test_run_report report;
  // The draft's other inputs would consume messages meant for the published version.
  if (call) deployed.pipeline->stop_sources();
  deployed.pipeline->start_sources();
  if (call) {
    actors::listener_config listener_cfg{
        .owner = {deployed.context, routes, nullptr, &*deployed.pipeline}};
    auto calling = call_draft(runner, std::move(listener_cfg), call, deadline);
    if (const auto response = co_await calling) {
      report.status = response->status;
      report.body = response->body->bytes;
    } else {
      report.failure = "it gave no response: " + response.error().summary;
    }
  }

  runner.retire(deployed);
  co_await runner.wait_until(
      [&] { return *retired || interrupted() || !record->failure().empty(); },
      deadline - clock::now());
  const bool finished = *retired;
  report.nodes = record->nodes();
  if (auto failure = record->failure(); !failure.empty()) report.failure = std::move(failure);
  if (const auto reason = aborted->get()) report.failure = "it stopped: " + *reason;
  if (report.status >= 400U) {
    report.failure = fmt::format("the response was {}{}{}", *report.status,
                                 report.failure.empty() ? "" : "; ", report.failure);
  }
  if (report.failure.empty() && !finished) {
    report.failure = interrupted() ? "eddy serve is shutting down"
                                   : fmt::format("it had not finished after {}",
                                                 config::format_duration(request.timeout));
  }
  if (report.failure.empty() && !record->reached_end()) {
    report.failure = "no output or response ran; use a payload that the pipeline does not drop";
  }
  if (!finished) {
    *revocation = true;
    runner.retire_leaving_backlog(deployed);
    co_await runner.wait_until([&] { return *retired; }, 1s);
  }
  co_return report;
}

}  // namespace eddy::app
