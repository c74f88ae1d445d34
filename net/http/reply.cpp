#include "net/http/reply.hpp"

#include "core/message/exchange_state.hpp"
#include "core/plugin/body_use.hpp"
#include "net/http/problem.hpp"

namespace eddy::net {
namespace {

/// Returns the failure that the caller gets in place of any response, or null.
const error* overriding_failure(const outcome& ended) {
  if (ended.answer) return unhandled_error(ended.answer->messages);
  return ended.failure ? &*ended.failure : nullptr;
}

/// Moves the response out of `ended`.
result<http_response> try_render(outcome& ended, const plugin::renderer& format) {
  if (!ended.answer) return http_response{};
  try {
    const auto upstream_status = ended.answer->status;
    auto rendered = format.render(std::move(*ended.answer));
    // A configured status must not turn an upstream's rejection into a success.
    if (rendered && ended.failure && rendered->status != upstream_status &&
        rendered->status < 400) {
      rendered = fail(*ended.failure);
    }
    return rendered;
  } catch (const std::exception& thrown) {
    return fail(fault::processing, thrown.what());
  }
}

http_response render(outcome& ended, const plugin::renderer& format, const exchange& call,
                     const plugin::host& input) {
  auto rendered = try_render(ended, format);
  return rendered ? std::move(*rendered) : failure_reply(rendered.error(), call, input);
}

future<http_response> buffer_and_render(outcome ended, const plugin::renderer& format,
                                        const exchange& call, const plugin::host& input) {
  auto& messages = ended.answer.value().messages;
  const auto ready = co_await plugin::prepare(messages, plugin::body_use::whole, input.loop);
  if (!ready) co_return failure_reply({fault::delivery, ready.error().summary}, call, input);
  co_return co_await compute(input.loop, heavy(messages),
                             [&] { return render(ended, format, call, input); });
}

}  // namespace

future<http_response> make_reply(outcome&& ended, const plugin::renderer& format,
                                 const exchange& call, const plugin::host& input) {
  constexpr auto now = ready_future<http_response>;
  if (const auto* cause = overriding_failure(ended)) return now(failure_reply(*cause, call, input));
  if (!ended.answer) return now(http_response{});
  auto& messages = ended.answer->messages;
  if (call.has_state()) call.state().response_bodies.resolve(messages, input.loop);
  // Several messages become one multipart body, which needs all of them in memory.
  if (format.render_reads_body() || messages.size() > 1) {
    return buffer_and_render(std::move(ended), format, call, input);
  }
  return now(render(ended, format, call, input));
}

http_response preview_reply(outcome&& ended, const plugin::renderer& format, const exchange& call) {
  const auto* cause = overriding_failure(ended);
  auto rendered = cause != nullptr ? fail(*cause) : try_render(ended, format);
  if (rendered) return std::move(*rendered);
  return problem(status_for(rendered.error().kind), rendered.error().reason(), call.id);
}

}  // namespace eddy::net
