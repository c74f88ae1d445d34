#include "actors/reply.hpp"

#include "core/body_stream.hpp"
#include "core/file_stream.hpp"
#include "core/plugin/body_use.hpp"
#include "core/run_state.hpp"
#include "net/problem.hpp"

namespace eddy::actors {
namespace {

void take_noted_bodies(batch& messages, const run_state& notes, scheduler& loop) {
  if (notes.is_whole_answer(messages.front().body())) {
    messages.erase(messages.begin() + 1, messages.end());
  }
  for (auto& one : messages) {
    if (auto actual = notes.whole_answer(one.body())) one.set_body(std::move(actual));
    // A batching policy may have taken the request to another shard.
    if (auto* file = file_stream::of(one)) file->move_to(loop);
  }
}

http_response reply_for(const error& cause, const exchange& call, const plugin::host& input) {
  return failure_reply(net::status_for(cause.kind), cause, call, input);
}

/// Uses up the outcome's answer.
http_response render(outcome& ended, const plugin::http_route& route, const exchange& call,
                     const plugin::host& input) {
  try {
    auto& answer = ended.answer.value();
    const auto upstream_status = answer.status;
    auto rendered = route.render(std::move(answer));
    if (!rendered) return reply_for(rendered.error(), call, input);
    // An upstream's refusal must not be dressed up as success.
    if (ended.failure && rendered->status != upstream_status && rendered->status < 400) {
      return reply_for(*ended.failure, call, input);
    }
    return std::move(*rendered);
  } catch (const std::exception& thrown) {
    return reply_for({fault::processing, thrown.what()}, call, input);
  }
}

future<http_response> read_and_render(outcome ended, const plugin::http_route& route,
                                      const exchange& call, const plugin::host& input) {
  auto& messages = ended.answer.value().messages;
  const auto ready = co_await plugin::prepare(messages, plugin::body_use::whole, input.loop);
  if (!ready) co_return reply_for({fault::delivery, ready.error().summary}, call, input);
  co_return co_await compute(input.loop, heavy(messages),
                             [&] { return render(ended, route, call, input); });
}

}  // namespace

std::optional<http_response> answer_without_pipeline(const site::destination& found,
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
  return route.screen(call);
}

future<std::optional<http_response>> screen_body(std::shared_ptr<const payload>& body,
                                                 const plugin::http_route& route, exchange& call,
                                                 const plugin::host& input) {
  if (body->stream) {
    body->stream->patience = route.timeout;
    auto whole = co_await collect(body, *call.rules, route.largest_body());
    if (!whole) co_return reply_for(whole.error(), call, input);
    body = std::move(*whole);
  }
  const bool heavy = body->bytes.size() > small_body_bytes || !body->content_encoding.empty();
  co_return co_await compute(input.loop, heavy, [&] { return route.screen_body(call, *body); });
}

future<http_response> reply_to(outcome&& ended, const plugin::http_route& route,
                               const exchange& call, const plugin::host& input) {
  constexpr auto now = immediately<http_response>;
  if (!ended.answer) {
    return now(ended.failure ? reply_for(*ended.failure, call, input) : http_response{});
  }
  auto& messages = ended.answer->messages;
  if (const auto* flagged = blocking_flag(messages)) {
    return now(reply_for(refusal_of(*flagged), call, input));
  }
  if (call.has_notes()) take_noted_bodies(messages, call.notes(), input.loop);
  if (route.render_reads_body() || messages.size() > 1) {
    return read_and_render(std::move(ended), route, call, input);
  }
  return now(render(ended, route, call, input));
}

http_response failure_reply(unsigned status, const error& cause, const exchange& call,
                            const plugin::host& input) {
  const auto severity = status >= 500 ? log::level::error : log::level::debug;
  input.log(severity, "request failed", &call,
            {{"status", std::to_string(status)}, {"error", cause.summary}});
  return net::problem(status, cause.reason(), call.id);
}

}  // namespace eddy::actors
