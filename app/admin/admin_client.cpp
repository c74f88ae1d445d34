#include "app/admin/admin_client.hpp"

#include <fmt/core.h>

#include "app/admin/admin_access.hpp"
#include "core/message/body_stream.hpp"
#include "core/value/json.hpp"
#include "net/http/http_pool.hpp"
#include "net/loop/event_loop.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

detached exchange_with_admin(net::event_loop& loop, net::origin server,
                             std::shared_ptr<const net::upstream_request> request,
                             result<http_response>& answer) {
  pipeline_policy policy;
  policy.limits.max_body_bytes = policy.limits.max_buffered_bytes;
  const auto deadline = from_now(11min);
  const auto pool = std::make_shared<net::http_pool>(loop, std::nullopt, policy);
  auto calling = pool->call(
      server, request, {.deadline = [deadline] { return deadline; }, .connect_by = from_now(10s)});
  if (auto response = co_await calling) {
    auto collecting = collect_answer(response->body, policy, loop, deadline);
    const auto body = co_await collecting;
    answer = body.map([&](const auto& whole) {
      return http_response{
          response->status, {}, make_payload(pipeline_policy::defaults(), whole->bytes)};
    });
  } else {
    answer = fail(response.error().cause);
  }
  loop.stop();
}

}  // namespace

value call_admin(const std::string& address, const std::filesystem::path& data_dir,
                 admin_request request) {
  const auto authority = admin_address(address);
  auto sent = std::make_shared<net::upstream_request>();
  sent->method = request.method;
  sent->target = request.target;
  sent->body = make_payload(pipeline_policy::defaults(), std::move(request.body));
  sent->headers.add("Authorization", "Bearer " + read_admin_token(data_dir));
  for (const auto& [name, text] : request.headers) sent->headers.add(name, text);

  net::thread_pool helper{1};
  net::event_loop loop{helper, helper};
  result<http_response> answer;
  loop.post([&] {
    exchange_with_admin(loop, {false, net::parse_host_port(authority).value(), authority}, sent,
                        answer);
  });
  loop.run();
  helper.join();

  if (!answer) {
    throw std::runtime_error{
        fmt::format("no answer from eddy at {}: {}; EDDY_ADMIN or --admin gives its address",
                    authority, answer.error().summary)};
  }
  auto document = json::parse(answer->body->bytes, json::depth_ceiling);
  const bool refused = answer->status != 200;
  // A 404 with a request ID comes from a pipeline's listener, not from the admin API.
  const bool not_admin_api = !document || !document->is_object() ||
                             (answer->status == 404 && document->find("request_id") != nullptr);
  if (not_admin_api) throw std::runtime_error{authority + " is not the admin address of an eddy"};
  if (refused && document->find("detail") == nullptr) {
    document->set("detail", fmt::format("the server answered {}", answer->status));
  }
  return std::move(*document);
}

}  // namespace eddy::app
