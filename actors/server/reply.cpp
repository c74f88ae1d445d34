#include "actors/server/reply.hpp"

#include "core/message/body_stream.hpp"
#include "core/message/exchange_state.hpp"
#include "core/plugin/body_use.hpp"
#include "net/http/problem.hpp"

namespace eddy::actors {
namespace {

/// The caller of an archived exchange can quote this to have its record found.
http_response with_record_id(http_response response, const exchange& call) {
  if (call.tapped && !response.headers.find("X-Request-Id")) {
    response.headers.add_trusted("X-Request-Id", call.id.text());
  }
  return response;
}

/// Uses up the outcome's answer.
http_response render(outcome& ended, const plugin::http_route& route, const exchange& call,
                     const plugin::host& input) {
  try {
    auto& answer = ended.answer.value();
    const auto upstream_status = answer.status;
    auto rendered = route.render(std::move(answer));
    if (!rendered) return net::failure_reply(rendered.error(), call, input);
    // An upstream's refusal must not be dressed up as success.
    if (ended.failure && rendered->status != upstream_status && rendered->status < 400) {
      return net::failure_reply(*ended.failure, call, input);
    }
    return with_record_id(std::move(*rendered), call);
  } catch (const std::exception& thrown) {
    return net::failure_reply({fault::processing, thrown.what()}, call, input);
  }
}

future<http_response> read_and_render(outcome ended, const plugin::http_route& route,
                                      const exchange& call, const plugin::host& input) {
  auto& messages = ended.answer.value().messages;
  const auto ready = co_await plugin::prepare(messages, plugin::body_use::whole, input.loop);
  if (!ready) co_return net::failure_reply({fault::delivery, ready.error().summary}, call, input);
  co_return co_await compute(input.loop, heavy(messages),
                             [&] { return render(ended, route, call, input); });
}

}  // namespace

std::optional<http_response> answer_without_pipeline(const route_table::destination& found,
                                                     const exchange& call) {
  if (found.service != nullptr) return (*found.service)(call);
  if (found.mounted == nullptr) {
    if (call.request->path == "*") return http_response{};
    return net::problem(404, "no route has this path", call.id);
  }
  const auto& route = *found.mounted->route;
  if (auto permission = route.preflight(call)) return permission;
  if (!found.allowed_instead.empty()) {
    auto refusal = net::problem(405, "this path takes " + found.allowed_instead, call.id);
    refusal.headers.add("Allow", found.allowed_instead);
    return refusal;
  }
  return route.check_head(call);
}

future<std::optional<http_response>> check_body(std::shared_ptr<const payload>& body,
                                                const plugin::http_route& route, exchange& call,
                                                const plugin::host& input) {
  if (body->stream) {
    body->stream->idle_timeout = route.timeout;
    auto whole = co_await collect(body, *call.policy, route.body_limit());
    if (!whole) co_return net::failure_reply(whole.error(), call, input);
    body = std::move(*whole);
  }
  const bool heavy = body->bytes.size() > small_body_bytes || !body->content_encoding.empty();
  co_return co_await compute(input.loop, heavy, [&] { return route.check_body(call, *body); });
}

future<http_response> reply_to(outcome&& ended, const plugin::http_route& route,
                               const exchange& call, const plugin::host& input) {
  constexpr auto now = immediately<http_response>;
  if (!ended.answer) {
    return now(ended.failure ? net::failure_reply(*ended.failure, call, input)
                             : with_record_id({}, call));
  }
  auto& messages = ended.answer->messages;
  if (const auto* errored = unhandled_error(messages)) {
    return now(net::failure_reply(as_permanent(*errored), call, input));
  }
  if (call.has_state()) call.state().response_bodies.resolve(messages, input.loop);
  if (route.render_reads_body() || messages.size() > 1) {
    return read_and_render(std::move(ended), route, call, input);
  }
  return now(render(ended, route, call, input));
}

}  // namespace eddy::actors
