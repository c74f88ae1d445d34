#include "net/http/reply.hpp"

#include "core/message/exchange_state.hpp"
#include "core/plugin/body_use.hpp"
#include "net/http/problem.hpp"

namespace eddy::net {
namespace {

/// Moves the response out of `ended`.
http_response render(outcome& ended, const plugin::renderer& format, const exchange& call,
                     const plugin::host& input) {
  try {
    const auto upstream_status = ended.answer.value().status;
    auto rendered = format.render(std::move(*ended.answer));
    if (!rendered) return failure_reply(rendered.error(), call, input);
    // A configured status must not turn an upstream's rejection into a success.
    if (ended.failure && rendered->status != upstream_status && rendered->status < 400) {
      return failure_reply(*ended.failure, call, input);
    }
    return std::move(*rendered);
  } catch (const std::exception& thrown) {
    return failure_reply({fault::processing, thrown.what()}, call, input);
  }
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
  if (!ended.answer) {
    return now(ended.failure ? failure_reply(*ended.failure, call, input) : http_response{});
  }
  auto& messages = ended.answer->messages;
  if (const auto* cause = unhandled_error(messages)) return now(failure_reply(*cause, call, input));
  if (call.has_state()) call.state().response_bodies.resolve(messages, input.loop);
  // Several messages become one multipart body, which needs all of them in memory.
  if (format.render_reads_body() || messages.size() > 1) {
    return buffer_and_render(std::move(ended), format, call, input);
  }
  return now(render(ended, format, call, input));
}

}  // namespace eddy::net
