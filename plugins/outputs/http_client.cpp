#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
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
            .responds = propagate_response,
            .ordered_window = max_in_flight.value_or(1)};
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::optional<error> refusal(const batch* /*messages*/) const override { return known_failure(); }

  void open(const plugin::output_host& here) override { connect(here); }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const bool wants_response = job.origin->wants_response();
    const bool proxies = propagate_response && (wants_response || job.origin->tapped);
    const auto calls = sends_as_multipart(job.messages) ? 1 : job.messages.size();
    // Several responses are joined into one body, so each must be read whole.
    const auto use = !proxies    ? http::response_use::ignored
                     : calls > 1 ? http::response_use::proxied_whole
                                 : http::response_use::proxied;
    outcome ended;
    for (std::size_t i = 0; i < calls && !ended.failure; ++i) {
      auto called = co_await call(job.messages, i, use, here);
      ended.failure = std::move(called.failure);
      if (ended.failure) ended.answer.reset();
      // An upstream's error response is kept only for a waiting caller. Otherwise it is a failure.
      if (!proxies || !called.answer || (ended.failure && !wants_response)) continue;

      auto& keys = called.answer->messages.front().meta;
      keys = job.messages[i].meta;
      set_response_metadata(*called.answer, keys);
      extend(ended.answer, std::move(called.answer));
    }
    co_return ended;
  }
};

}  // namespace

void add_http_client(plugin::registry& registry) { registry.add<http_client>(); }

}  // namespace eddy::outputs
