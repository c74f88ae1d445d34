#include "actors/reply.hpp"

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

future<http_response> reply_to(outcome ended, const plugin::http_route& route, const exchange& call,
                               const plugin::host& input) {
  const auto failure = [&](const error& cause) {
    return failure_reply(net::status_for(cause.kind), cause, call, input);
  };
  if (!ended.answer) co_return ended.failure ? failure(*ended.failure) : http_response{};

  auto& messages = ended.answer->messages;
  if (const auto* flagged = blocking_flag(messages)) co_return failure(refusal_of(*flagged));
  if (call.has_notes()) take_noted_bodies(messages, call.notes(), input.loop);
  const bool reads = route.render_reads_body() || messages.size() > 1;
  if (reads) {
    const auto ready = co_await plugin::prepare(messages, plugin::body_use::whole, input.loop);
    if (!ready) co_return failure({fault::delivery, ready.error().summary});
  }
  const auto upstream_status = ended.answer->status;
  result<http_response> rendered;
  try {
    rendered = co_await compute(input.loop, reads && heavy(messages),
                                [&] { return route.render(std::move(*ended.answer)); });
  } catch (const std::exception& thrown) {
    rendered = fail(fault::processing, thrown.what());
  }
  if (!rendered) co_return failure(rendered.error());
  // An upstream's refusal must not be dressed up as success.
  if (ended.failure && rendered->status != upstream_status && rendered->status < 400) {
    co_return failure(*ended.failure);
  }
  co_return std::move(*rendered);
}

http_response failure_reply(unsigned status, const error& cause, const exchange& call,
                            const plugin::host& input) {
  const auto severity = status >= 500 ? log::level::error : log::level::debug;
  input.log(severity, "request failed", &call,
            {{"status", std::to_string(status)}, {"error", cause.summary}});
  return net::problem(status, cause.reason(), call.id);
}

}  // namespace eddy::actors
