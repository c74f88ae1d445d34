#include <fmt/format.h>

#include "actors/server/route_directory.hpp"
#include "app/admin/handlers.hpp"
#include "app/admin/worker.hpp"
#include "app/archive/exports.hpp"
#include "app/archive/original_request.hpp"
#include "app/replay/planner.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/percent.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/graph_check.hpp"
#include "net/http1/upstream_call.hpp"
#include "plugins/lib/compare/live_response.hpp"
#include "plugins/lib/compare/reply.hpp"

namespace eddy::app {
namespace {

constexpr duration resend_timeout = std::chrono::seconds{30};
constexpr std::size_t max_response_shown = std::size_t{256} << 10U;

archive::record record_in(const value& asked) {
  auto given = archive::record::of(member_of(asked, "record"));
  if (!given) throw admin_error{admin_error::bad_request, "record: " + given.error().summary};
  if (given->method().empty()) {
    throw admin_error{admin_error::unprocessable, "the record is not of an HTTP request"};
  }
  return std::move(*given);
}

value as_curl(const value& asked) {
  const auto given = record_in(asked);
  const auto missing = missing_parts(given, given);
  return value::object{{"command", curl_invocation(given)},
                       {"missing", value::array(missing.begin(), missing.end())}};
}

/// A request that is to be sent again.
struct resend_plan {
  std::string pipeline;
  bool was_secure = false;
  /// Whether the record is an archive's, and the user has not said that it may differ.
  bool must_be_unprocessed = false;
  /// Null if parts are `missing`.
  std::shared_ptr<const net::upstream_request> request;
  std::vector<std::string> missing;
};

resend_plan plan_resend(const value& asked) {
  const auto given = record_in(asked);
  resend_plan plan{.pipeline = text_member(asked, "pipeline"),
                   .was_secure = given.request()["scheme"].text() == "https",
                   .missing = missing_parts(given, given)};
  planner_flags flags{.methods = {"*"}, .incomplete = true};
  bool names_host = false;
  for (const auto& [name, content] : text_map_member(asked, "headers")) {
    if (!is_token(name) ||
        content.find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos ||
        is_hop_by_hop(name) || same_header(name, "Content-Length")) {
      throw admin_error{admin_error::bad_request,
                        "headers: a name or a value is not valid, or eddy sets that header itself"};
    }
    names_host |= same_header(name, "Host");
    flags.headers.push_back(concatenate({name, ":", content}));
    const auto part = "request.headers." + name;
    std::erase_if(plan.missing, [&](const auto& one) { return equal_ignoring_case(one, part); });
  }
  const bool may_differ = member_of(asked, "incomplete") == value{true};
  if (!plan.missing.empty() && !may_differ) return plan;
  plan.must_be_unprocessed = !may_differ && given["steps"].is_null();

  if (!names_host) flags.headers.push_back(concatenate({"Host:", given.request().header("Host")}));
  planner replay{flags};
  const auto planned = replay.plan(given, false);
  if (!planned) {
    throw admin_error{admin_error::unprocessable,
                      "the request cannot be sent: " + replay.skipped().begin()->first};
  }
  plan.request = planned->request;
  return plan;
}

/// Returns the route that takes the request, or null.
const plugin::http_route* route_for(const actors::listener_config& listener,
                                    const net::upstream_request& sent) {
  auto path = percent_decode(sent.target.substr(0, sent.target.find('?'))).value_or("");
  const auto& root = listener.root_path;
  const actors::route_directory directory{listener};
  const http_request request{.method = sent.method, .headers = sent.headers};
  const auto find = [&](std::string_view wanted) -> const plugin::http_route* {
    actors::route_index::lookup state;
    named_values params;
    for (const auto one : directory.index.candidates(wanted, request, state)) {
      const auto* route = &*directory.entries[one.position].route;
      if (route->path.match(wanted, params)) return route;
    }
    return nullptr;
  };
  const auto* found = find(path);
  if (found != nullptr || root.empty() || !path.starts_with(root)) return found;
  return find(path.substr(root.size()));
}

/// Whether a processor runs between the route and an archive's `tap`.
bool archives_processed(const plugin::pipeline_plan& plan, const plugin::http_route& route) {
  bool found = false;
  plugin::visit_graph(plan, [&](const plugin::graph_node& node) {
    if (node.as<plugin::http_route>() != &route) return;
    for (const auto* later : node.downstream()) {
      if (later->as<plugin::processor>() == nullptr) continue;
      found |= std::ranges::any_of(later->downstream(),
                                   [](const auto* one) { return one->id->type == "tap"; });
    }
  });
  return found;
}

struct resend_target {
  const deployment* pipeline;
  const actors::listener_config* listener;
  const plugin::http_route* route;
};

/// Of the listeners that have a route for the request, prefers one with the record's port, and then
/// one with its scheme. Another might only redirect the request.
resend_target target_for(const std::vector<const deployment*>& pipelines, const resend_plan& plan) {
  const auto host = plan.request->headers.find("Host").value_or("");
  std::optional<resend_target> best;
  int best_score = -1;
  for (const auto* pipeline : pipelines) {
    for (const auto& listener : pipeline->listener_configs) {
      const bool same_port = host.ends_with(listener.address.substr(listener.address.rfind(':')));
      const bool same_scheme = plan.was_secure == (listener.certificate != nullptr);
      const int score = (same_port ? 2 : 0) + (same_scheme ? 1 : 0);
      const auto* route = score > best_score ? route_for(listener, *plan.request) : nullptr;
      if (route == nullptr) continue;
      best = {pipeline, &listener, route};
      best_score = score;
    }
  }
  if (best) return *best;
  throw admin_error{admin_error::unprocessable, "no running route takes this request"};
}

/// Returns the response as a record has it, and so with its credentials masked. An echo of the
/// request's credentials or the config's secrets is masked too.
value shown_response(const tap::observation& seen, const net::upstream_request& sent,
                     const config::secret_values& of_config) {
  const auto of_request =
      compare::secrets_in(sent.headers, sent.target, seen.request.meta.policy().credentials);
  const auto masked = [&](std::string_view text) {
    const auto without = of_request.masked(text, redaction::mask_text);
    return of_config.redact_traffic(without ? *without : text);
  };
  const auto made = compare::record_of(seen, {.max_body = max_response_shown});
  const auto response = made.response();
  value::object headers;
  for (const auto& one : response["headers"].members()) {
    headers.emplace_back(one.name(), masked(one.content.text()));
  }
  const auto body = masked(response.body().value_or(""));
  return value::object{{"status", made.status()},
                       {"duration_ms", made["duration_ms"]},
                       {"headers", std::move(headers)},
                       {"body", response.body_is_base64() ? base64_encode(body) : body},
                       {"body_encoding", response["body_encoding"]},
                       {"truncated", !response.body_is_whole()}};
}

value not_as_sent(const std::string& why, const std::vector<std::string>& parts) {
  return value::object{{"status", admin_error::unprocessable},
                       {"detail", why},
                       {"missing", value::array(parts.begin(), parts.end())}};
}

class resend_calls {
 public:
  explicit resend_calls(const admin_host& host) : host_{host}, worker_{host.runner.loop()} {}

  future<value> curl(const admin_call& call) {
    return worker_.run([&call] { return as_curl(call.json()); });
  }

  future<value> send(const admin_call& call) {
    auto planning = worker_.run([&call] { return plan_resend(call.json()); });
    const auto plan = co_await planning;
    if (!plan.request) {
      co_return not_as_sent(
          fmt::format("parts of the request are masked or cut: {}", fmt::join(plan.missing, ", ")),
          plan.missing);
    }
    const auto target = target_for(host_.chosen(plan.pipeline), plan);
    const auto& listener = *target.listener;
    if (plan.must_be_unprocessed &&
        archives_processed(target.pipeline->config.pipeline_plan(), *target.route)) {
      co_return not_as_sent(
          "the archive has this request as the route's processors left it, and they would change "
          "it a second time",
          {"request"});
    }
    const auto secrets = target.pipeline->config.secrets;
    // The policy says which names are credentials, and must outlast a reload.
    const auto pipeline = listener.owner.context;
    const auto origin = std::make_shared<exchange>();
    origin->policy = pipeline->policy;
    tap::observation seen{.request = message{"", metadata{origin}},
                          .request_body = compare::unread_body(pipeline_policy::defaults()),
                          .time = log::time_now()};
    auto calling = exchange_with(listener, plan.request, seen);
    co_await calling;
    if (seen.failure) {
      throw admin_error{admin_error::bad_gateway,
                        "there was no response: " + seen.failure->summary};
    }
    auto showing = worker_.run([&] { return shown_response(seen, *plan.request, *secrets); });
    co_return co_await showing;
  }

 private:
  /// The connection has no address, so no record can lead the request out of this process.
  future<void> exchange_with(const actors::listener_config& listener,
                             std::shared_ptr<const net::upstream_request> request,
                             tap::observation& into) const {
    auto& loop = host_.runner.loop();
    const auto start = clock::now();
    const auto deadline = later(start, resend_timeout);
    auto socket = host_.runner.listeners().connect_privately(
        {.root_path = listener.root_path, .owner = listener.owner});
    if (!socket) throw admin_error{admin_error::bad_gateway, socket.error().summary};
    const net::origin server{.authority = "localhost"};
    auto calling = net::call_on(std::make_shared<net::stream>(loop, std::move(*socket)), server,
                                request, {.deadline = [deadline] { return deadline; }},
                                pipeline_policy::defaults(), nullptr);
    auto response = co_await calling;
    if (!response) {
      into.failure = response.error().cause;
      co_return;
    }
    auto reading = compare::read_body(*response, max_response_shown, deadline, loop,
                                      pipeline_policy::defaults());
    auto body = co_await reading;
    into.elapsed = clock::now() - start;
    compare::observe(std::move(*response), std::move(body), into);
  }

  const admin_host& host_;
  admin_worker worker_;
};

}  // namespace

void add_resend_routes(admin_router& router, const admin_host& host) {
  const auto state = std::make_shared<resend_calls>(host);
  router.add("POST", "/v1/requests/curl", std::bind_front(&resend_calls::curl, state));
  router.add("POST", "/v1/requests/send", std::bind_front(&resend_calls::send, state));
}

}  // namespace eddy::app
