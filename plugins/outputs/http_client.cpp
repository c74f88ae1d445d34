#include <map>

#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/http_client/client.hpp"

namespace eddy::outputs {
namespace {

/// Sends messages to an upstream, and with `propagate_response` acts as a reverse proxy.
/// `http::client` builds the requests, and handles pooling and retries.
struct http_client final : plugin::output, http::client {
  bool propagate_response = false;
  batching::field batching;

  static void describe(plugin::spec<http_client>& spec) {
    spec.name("http_client")
        .summary(
            "Sends each message to a service, over pooled connections, and acknowledges it on a "
            "2xx.");
    spec.include<http::client_settings>();
    spec.field(
        "propagate_response", &http_client::propagate_response,
        "Returns the service's status, headers and body to the caller, whatever the status.");
    spec.field("batching", &http_client::batching, batching::field::doc);
  }

  plugin::output_traits traits() const override {
    return {.needs = body_use(),
            .buffers_to_resend = !reads_body() && !sign,
            .responds = propagate_response,
            .ordered_window = max_in_flight.value_or(1),
            .opens_on_demand = joins_open_group && !jwt.enabled};
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::optional<error> refusal(const batch* /*messages*/) const override { return known_failure(); }

  bool unresponsive() const override { return servers_are_silent(); }

  void open(const plugin::output_host& here) override { connect(here); }

  std::string destination_of(const batch& messages, std::size_t index) const override {
    if (!servers().empty() || url.fixed_origin()) return {};
    const auto target = url.expand(messages, sends_as_multipart(messages) ? 0 : index);
    return target ? target->server.text() : std::string{};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto& origin = *job.origin;
    const bool each = job.messages.size() > 1 && !sends_as_multipart(job.messages) &&
                      (origin.members != 0 || (origin.unattended() && !origin.wants_response()));
    return each ? write_each(std::move(job), here) : write_until_failure(std::move(job), here);
  }

  /// Sends a batch whose messages each need an outcome. One message's failure does not stop the
  /// others, except those for the same server if they must keep their order, or if the server is
  /// down.
  future<outcome> write_each(delivery job, const plugin::output_host& here) const {
    const bool keeps_responses = propagate_response && job.origin->tapped;
    const auto use =
        keeps_responses ? http::response_use::proxied_whole : http::response_use::ignored;
    message_failures failures(job.messages.size());
    std::map<std::string, std::shared_ptr<const error>> stopped;
    std::optional<response> answer;
    bloblang::batch_memo::results memo;
    for (std::size_t i = 0; i < failures.size(); ++i) {
      const auto earlier =
          stopped.empty() ? stopped.end() : stopped.find(destination_of(job.messages, i));
      if (earlier != stopped.end()) {
        failures[i] = std::make_shared<error>(*earlier->second);
        continue;
      }
      auto called = co_await call(job.messages, i, use, here, &memo);
      if (!called.failure) {
        if (keeps_responses) add_response(std::move(called), job.messages[i], answer);
        continue;
      }
      const auto& cause = failures[i] = std::make_shared<error>(std::move(*called.failure));
      // A status may be about the one message, which the host finds out across batches.
      const bool down = !called.answer && classify(*cause) == failure_class::outage;
      if (down || (!cause->permanent() && job.origin->unattended() && !job.origin->unordered())) {
        const auto held_up = std::make_shared<error>(*cause);
        held_up->untried = !down;
        stopped.emplace(destination_of(job.messages, i), held_up);
      }
    }
    auto ended = outcome::of_each(std::move(failures));
    if (!ended.failure) ended.answer = std::move(answer);
    co_return ended;
  }

  void add_response(outcome&& called, const message& sent, std::optional<response>& so_far) const {
    if (!called.answer) return;
    auto& keys = called.answer->messages.front().meta;
    keys = sent.meta;
    set_response_metadata(*called.answer, keys);
    extend(so_far, std::move(called.answer));
  }

  future<outcome> write_until_failure(delivery job, const plugin::output_host& here) const {
    const bool wants_response = job.origin->wants_response();
    const bool proxies = propagate_response && (wants_response || job.origin->tapped);
    const auto calls = sends_as_multipart(job.messages) ? 1 : job.messages.size();
    // Several responses are joined into one body, so each must be read whole.
    const auto use = !proxies    ? http::response_use::ignored
                     : calls > 1 ? http::response_use::proxied_whole
                                 : http::response_use::proxied;
    outcome ended;
    bloblang::batch_memo::results memo;
    for (std::size_t i = 0; i < calls && !ended.failure; ++i) {
      auto called = co_await call(job.messages, i, use, here, &memo);
      ended.failure = std::move(called.failure);
      if (ended.failure) ended.answer.reset();
      // An upstream's error response is kept only for a waiting caller, and for a mirror, which may
      // compare it. Otherwise it is a failure.
      const bool keeps_error = wants_response || job.origin->from == sender::mirror;
      if (!proxies || (ended.failure && !keeps_error)) continue;
      add_response(std::move(called), job.messages[i], ended.answer);
    }
    co_return ended;
  }
};

}  // namespace

void add_http_client(plugin::registry& registry) { registry.add<http_client>(); }

}  // namespace eddy::outputs
