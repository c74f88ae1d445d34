#include "app/admin/admin_api.hpp"

#include "app/admin/admin_access.hpp"
#include "app/console/handler.hpp"
#include "app/run/plain_route.hpp"
#include "core/base/text.hpp"
#include "core/crypto/hashing.hpp"
#include "core/plugin/output.hpp"
#include "core/value/json.hpp"
#include "net/http/problem.hpp"

namespace eddy::app {
namespace {

void add_all_routes(admin_router& router, const admin_host& host) {
  add_overview_routes(router, host);
  add_archive_routes(router, host);
  add_live_routes(router, host);
  add_resend_routes(router, host);
  add_failure_routes(router, host);
  add_playground_routes(router, host);
}

struct admin_route final : plain_route {
  admin_route(const std::string& listen_on, std::string_view token)
      : plain_route{path_pattern{"/"}}, token_{token} {
    address = listen_on;
    timeout = 2 * max_test_timeout;
  }

  std::optional<http_response> check_head(const exchange& call) const override {
    if (auto file = console_response(*call.request)) return file;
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

  void decorate(const http_request& /*request*/, http_response& response) const override {
    if (!response.headers.find("Cache-Control")) response.headers.set("Cache-Control", "no-store");
    response.headers.set("X-Content-Type-Options", "nosniff");
  }

 private:
  crypto::fingerprint token_;
};

struct admin_reply {
  unsigned status = 200;
  value body;
};

/// Unlike a public route, the admin API shows the cause of a 5xx, because its callers are trusted.
admin_reply admin_problem(unsigned status, const char* reason) {
  return {status, value::object{{"status", status}, {"detail", reason}}};
}

struct admin_output final : plugin::output {
  const admin_router* router = nullptr;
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
                                 [&] { return json::write(std::exchange(reply.body, {})); });
    answer.messages.emplace_back(std::move(text), metadata{job.origin});
    co_return outcome{std::nullopt, std::move(answer)};
  }

  detached run_command(const http_request& request, const payload& body, admin_reply& reply,
                       std::function<void()> done) const {
    try {
      auto running = router->dispatch(request, body.bytes);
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

std::vector<const deployment*> admin_host::chosen(std::string_view name) const {
  auto all = running();
  if (name.empty()) return all;
  std::erase_if(all, [&](const deployment* one) { return one->config.name != name; });
  if (!all.empty()) return all;
  throw admin_error{admin_error::not_found,
                    concatenate({"no pipeline named ", name, " is running"})};
}

admin_api::admin_api(std::string_view address, admin_host host)
    : address_{admin_address(address)},
      host_{std::move(host)},
      token_{ensure_admin_token(host_.runner.data_dir())} {}

future<result<void>> admin_api::open(bool reuse_port) {
  add_all_routes(router_, host_);
  admin_route route{address_, token_};
  route.reuse_port = reuse_port;
  admin_output output;
  output.router = &router_;
  output.control = &host_.runner.loop();
  settings config;
  config.http.enabled = false;
  config.input = plugin::plan_for<plugin::input>({.path = "admin"}, std::move(route));
  config.output = plugin::plan_for<plugin::output>({.path = "admin"}, std::move(output));
  // A dead-letter output is required, but never used: failures go back to the waiting caller.
  config.error_handling.dead_letter = config.output;

  auto& deployed = host_.runner.add(std::move(config), {.observable = false});
  deployment* const none = nullptr;
  auto opening = host_.runner.open(deployed, {}, none);
  auto opened = co_await opening;
  if (opened) listeners_ = deployed.listener_configs;
  co_return opened;
}

}  // namespace eddy::app
