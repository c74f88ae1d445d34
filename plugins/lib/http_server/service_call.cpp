#include "plugins/lib/http_server/service_call.hpp"

#include "core/message/body_stream.hpp"

namespace eddy::guards {

future<result<http_response>> get_whole(net::http_pool& pool, net::url address,
                                        header_block headers, duration timeout,
                                        const plugin::host& here) {
  const auto request = std::make_shared<net::upstream_request>(
      "GET", std::move(address.target), std::move(headers), std::make_shared<const payload>());
  const auto due = from_now(timeout);
  for (bool fresh = false;; fresh = true) {
    net::call_options options{[due] { return due; }};
    options.fresh_connection = fresh;
    auto calling = pool.call(address.server, request, std::move(options));
    auto response = co_await calling;
    if (!response && response.error().when == net::call_failure::stage::stale) continue;
    if (!response) co_return fail(std::move(response.error().cause));
    auto collecting = collect_answer(response->body, *here.pipeline.policy, here.loop, due);
    auto body = co_await collecting;
    if (!body) co_return fail(std::move(body.error()));
    response->body = std::move(*body);
    co_return std::move(*response);
  }
}

}  // namespace eddy::guards
