#include "app/serve/admin_api.hpp"

#include <array>

#include "app/serve/admin_access.hpp"
#include "app/serve/admin_error.hpp"
#include "app/serve/plain_route.hpp"
#include "core/base/text.hpp"
#include "core/config/units.hpp"
#include "core/crypto/hashing.hpp"
#include "core/plugin/output.hpp"
#include "core/value/json.hpp"
#include "net/http/problem.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

constexpr duration max_test_timeout = 5min;

struct admin_route final : plain_route {
  admin_route(const std::string& listen_on, std::string_view token)
      : plain_route{path_pattern{"/"}}, token_{token} {
    address = listen_on;
    timeout = 2 * max_test_timeout;
  }

  std::optional<http_response> check_head(const exchange& call) const override {
    constexpr std::string_view scheme = "Bearer ";
    const auto given = call.request->headers.find("Authorization").value_or("");
    if (equal_ignoring_case(given.substr(0, scheme.size()), scheme) &&
        crypto::fingerprint{given.substr(scheme.size())} == token_) {
      return std::nullopt;
    }
    auto refused = net::problem(
        401, "this needs the token in admin.token, in the server's data directory", call.id);
    refused.headers.add_trusted("WWW-Authenticate", "Bearer");
    return refused;
  }

 private:
  crypto::fingerprint token_;
};

test_run_request read_test_run_request(const http_request& request, std::string body) {
  test_run_request asked{std::move(body), request.query("path").value_or("")};
  if (const auto written = request.query("timeout")) {
    asked.timeout = config::parse_duration(*written).value_or(0s);
    if (asked.timeout <= 0s || asked.timeout > max_test_timeout) {
      throw admin_error{admin_error::bad_request, "expected a timeout of up to 5m, as in 30s"};
    }
  }
  for (const auto& [name, text] : request.headers) {
    if (equal_ignoring_case(name, "X-Api-Key")) asked.headers.emplace_back(name, text);
    if (!equal_ignoring_case(name, test_header)) continue;
    const auto colon = text.find(':');
    if (colon == std::string_view::npos || !is_token(text.substr(0, colon))) {
      throw admin_error{admin_error::bad_request, "write a header as \"Name: value\""};
    }
    asked.headers.emplace_back(text.substr(0, colon), trim(text.substr(colon + 1)));
  }
  return asked;
}

future<value> dispatch(lifecycle& commands, const http_request& request, const payload& body) {
  struct simple_command {
    std::string_view request;
    future<value> (lifecycle::*run)(std::string name);
  };
  constexpr auto simple = std::to_array<simple_command>({{"DELETE ", &lifecycle::remove},
                                                         {"POST /validate", &lifecycle::validate},
                                                         {"POST /publish", &lifecycle::publish},
                                                         {"POST /rollback", &lifecycle::rollback},
                                                         {"POST /restart", &lifecycle::restart},
                                                         {"GET /url", &lifecycle::urls},
                                                         {"GET /logs", &lifecycle::logs}});
  if (request.method == "GET" && request.path == admin_path) return commands.list();
  if (const auto prefix = std::string{admin_path} + '/'; request.path.starts_with(prefix)) {
    const auto rest = request.path.substr(prefix.size());
    const auto name = rest.substr(0, rest.find('/'));
    check_pipeline_name(name);
    const auto asked = request.method + ' ' + rest.substr(name.size());
    if (asked == "PUT ") return commands.put(name, body.bytes);
    if (asked == "POST /test")
      return commands.test(name, read_test_run_request(request, body.bytes));
    const auto* found = std::ranges::find(simple, asked, &simple_command::request);
    if (found != simple.end()) return (commands.*found->run)(name);
  }
  throw admin_error{admin_error::not_found, "the admin API has no such method and path"};
}

struct admin_reply {
  unsigned status = 200;
  value body;
};

/// Unlike a public route, the admin API shows the cause of a 5xx, because its callers are trusted.
admin_reply admin_problem(unsigned status, const char* reason) {
  return {status, value::object{{"status", status}, {"detail", reason}}};
}

struct admin_output final : plugin::output {
  lifecycle* commands = nullptr;
  scheduler* control = nullptr;

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::whole, .responds = true};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto& request = *job.origin->request;
    const auto body = job.messages.front().body();
    const promise<void> answered;
    admin_reply reply;
    control->post([&] {
      run_command(request, *body, reply, [&] { here.loop.post([&] { answered.set(); }); });
    });
    co_await answered.get_future();

    response answer{.status = reply.status};
    answer.headers.add_trusted(
        "Content-Type", reply.status == 200 ? "application/json" : "application/problem+json");
    auto text = co_await compute(here.loop, reply.body.weight() > small_body_bytes,
                                 [&] { return json::write(reply.body); });
    answer.messages.emplace_back(std::move(text), metadata{job.origin});
    co_return outcome{std::nullopt, std::move(answer)};
  }

  detached run_command(const http_request& request, const payload& body, admin_reply& reply,
                       std::function<void()> done) const {
    try {
      auto running = dispatch(*commands, request, body);
      reply.body = co_await running;
      if (reply.body.find("detail") != nullptr) reply.status = admin_error::unprocessable;
    } catch (const admin_error& refused) {
      reply = admin_problem(refused.status, refused.what());
    } catch (const std::exception& thrown) {
      log::write(log::level::error, "an admin request failed", {{"error", thrown.what()}});
      reply = admin_problem(500, thrown.what());
    }
    done();
  }
};

}  // namespace

settings admin_pipeline(const std::string& address, std::string_view token, lifecycle& commands,
                        scheduler& control) {
  admin_output output;
  output.commands = &commands;
  output.control = &control;
  settings config;
  config.http.enabled = false;
  config.input = plugin::plan_for<plugin::input>({.path = "admin"}, admin_route{address, token});
  config.output = plugin::plan_for<plugin::output>({.path = "admin"}, std::move(output));
  // A dead-letter output is required, but never used: failures go back to the waiting caller.
  config.error_handling.dead_letter = config.output;
  return config;
}

}  // namespace eddy::app
