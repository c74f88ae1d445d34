#include "plugins/lib/kafka/reply_producer.hpp"

#include "core/runtime/delivery_policy.hpp"
#include "net/http/problem.hpp"
#include "net/http/reply.hpp"
#include "plugins/lib/kafka/request_reply.hpp"
#include "plugins/lib/responses/renderer.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;

producer_settings reply_producer_settings(named_values properties) {
  properties.insert(properties.end(), {{"acks", "all"},
                                       {"linger.ms", "1"},
                                       // Leave the size limit to the broker, which knows it for
                                       // each topic.
                                       {"message.max.bytes", std::to_string(64U << 20U)},
                                       {"message.timeout.ms", "30000"}});
  // A request may name any reply topic. One that cannot exist must not block the request's
  // partition.
  return {.properties = std::move(properties), .bad_topic_is_permanent = true};
}

/// Renders a reply as an HTTP input would without `sync_response` settings.
struct record_renderer final : plugin::renderer {
  /// A record cannot stream.
  bool render_reads_body() const override { return true; }

  result<http_response> render(response answer) const override {
    return responses::response_renderer{}.render(std::move(answer));
  }
};

}  // namespace

reply_producer::reply_producer(named_values properties, const plugin::host& here)
    : properties_{std::move(properties)}, host_{here} {}

future<result<void>> reply_producer::reply(const fetched_record& request, outcome ended,
                                           const exchange& origin) {
  const record_renderer format;
  auto rendering = net::make_reply(std::move(ended), format, origin, host_);
  const auto answer = co_await rendering;
  auto sending = send(make_reply(request, answer), origin);
  auto sent = co_await sending;
  if (sent || sent.error().kind != fault::too_large) co_return sent;

  const error cause{fault::delivery, "the reply is too large for Kafka"};
  auto reporting = send(make_reply(request, net::failure_reply(cause, origin, host_)), origin);
  co_return co_await reporting;
}

future<result<void>> reply_producer::dead_letter(const std::string& topic,
                                                 const fetched_record& original, const error& cause,
                                                 const exchange& origin) {
  constexpr std::size_t longest_reason = 1000;
  const named_values added{{"dead_letter_error", cause.reason().substr(0, longest_reason)},
                           {"dead_letter_pipeline", host_.pipeline.name},
                           {"dead_letter_topic", original.from->name.topic},
                           {"dead_letter_partition", std::to_string(original.from->name.number)},
                           {"dead_letter_offset", std::to_string(original.offset)}};
  record letter{
      topic, original.key, std::nullopt, original.headers, original.body, original.body->tombstone};
  std::erase_if(letter.headers, [&](const auto& earlier) {
    return std::ranges::any_of(added, [&](const auto& own) { return own.first == earlier.first; });
  });
  letter.headers.insert(letter.headers.end(), added.begin(), added.end());
  return send(std::move(letter), origin);
}

future<result<void>> reply_producer::send(result<record> outgoing, const exchange& origin) {
  if (!outgoing) co_return fail(std::move(outgoing.error()));
  if (!producer_) {
    producer_ = producer::start(reply_producer_settings(properties_), host_,
                                std::make_shared<producer_status>());
  }
  outgoing->revocation = origin.revocation;
  for (retry_timer timer{{100ms, 1s}};;) {
    auto sending = producer_->send(record{*outgoing});
    auto sent = co_await sending;
    if (sent || sent.error().permanent()) co_return sent;
    const bool again = co_await timer.wait(host_.loop, sent.error(), origin);
    if (!again) co_return sent;
  }
}

}  // namespace eddy::kafka
