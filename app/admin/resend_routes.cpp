#include <fmt/format.h>

#include "actors/server/route_directory.hpp"
#include "app/admin/handlers.hpp"
#include "app/admin/worker.hpp"
#include "app/archive/exports.hpp"
#include "app/archive/original_request.hpp"
#include "app/replay/planner.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "net/http1/upstream_call.hpp"
#include "plugins/lib/compare/live_response.hpp"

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
  if (!plan.missing.empty() && member_of(asked, "incomplete") != value{true}) return plan;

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

bool has_route_for(const actors::listener_config& listener, const net::upstream_request& sent) {
  auto path = percent_decode(sent.target.substr(0, sent.target.find('?'))).value_or("");
  const auto& root = listener.root_path;
  const actors::route_directory directory{listener};
  const http_request request{.method = sent.method, .headers = sent.headers};
  const auto takes = [&](std::string_view wanted) {
    actors::route_index::lookup state;
    named_values params;
    return std::ranges::any_of(directory.index.candidates(wanted, request, state), [&](auto one) {
      return directory.entries[one.position].route->path.match(wanted, params);
    });
  };
  return takes(path) ||
         (!root.empty() && path.starts_with(root) && takes(path.substr(root.size())));
}

/// Of the listeners that have a route for the request, prefers one with the record's port, and then
/// one with its scheme. Another might only redirect the request.
const actors::listener_config& listener_for(const std::vector<const deployment*>& pipelines,
                                            const resend_plan& plan) {
  const auto host = plan.request->headers.find("Host").value_or("");
  const actors::listener_config* best = nullptr;
  int best_score = -1;
  for (const auto* pipeline : pipelines) {
    for (const auto& listener : pipeline->listener_configs) {
      const bool same_port = host.ends_with(listener.address.substr(listener.address.rfind(':')));
      const bool same_scheme = plan.was_secure == (listener.certificate != nullptr);
      const int score = (same_port ? 2 : 0) + (same_scheme ? 1 : 0);
      if (score <= best_score || !has_route_for(listener, *plan.request)) continue;
      best = &listener;
      best_score = score;
    }
  }
  if (best != nullptr) return *best;
  throw admin_error{admin_error::unprocessable, "no running route takes this request"};
}

/// Returns the response as a record has it, and so with its credentials masked.
value shown_response(const tap::observation& seen) {
  const auto made = compare::record_of(seen, {.max_body = max_response_shown});
  const auto response = made.response();
  return value::object{{"status", made.status()},
                       {"duration_ms", made["duration_ms"]},
                       {"headers", response["headers"]},
                       {"body", response["body"]},
                       {"body_encoding", response["body_encoding"]},
                       {"truncated", !response.body_is_whole()}};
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
      co_return value::object{{"status", admin_error::unprocessable},
                              {"detail", fmt::format("parts of the request are masked or cut: {}",
                                                     fmt::join(plan.missing, ", "))},
                              {"missing", value::array(plan.missing.begin(), plan.missing.end())}};
    }
    const auto& listener = listener_for(host_.chosen(plan.pipeline), plan);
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
    auto showing = worker_.run([&seen] { return shown_response(seen); });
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
