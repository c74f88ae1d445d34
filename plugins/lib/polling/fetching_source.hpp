#pragma once

#include <memory>
#include <optional>

#include "core/plugin/input.hpp"
#include "core/plugin/input_health.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/http_client/client.hpp"

namespace eddy::polling {

/// The base of an input that fetches its messages from an HTTP service. A failed request is
/// retried, and never ends the input.
class fetching_source : public plugin::source, public http::client {
 public:
  template <class Input>
  static void describe_fetching(config::spec<Input>& spec) {
    spec.template include<http::client_settings>();
    spec.field("auto_replay_nacks", &Input::retries_failures, retries_failures_doc);
    spec.require("forward_request", "an input has no caller's request to forward",
                 [](const Input& s) { return !s.forward_request; });
  }

  const plugin::input_health* health() const override { return health_.get(); }
  void open(const plugin::host& here) override;
  void stop() override;

 protected:
  bool stopped() const { return exchange_->caller_gone.fired(); }
  const cancellation& stopping() const { return exchange_->caller_gone; }

  /// Returns metadata for a message that has not entered the pipeline.
  eddy::metadata blank_metadata() const { return eddy::metadata{exchange_}; }

  /// Repeats the request until it succeeds, and returns the response as a message. Returns nothing
  /// once the input is stopped. The request's interpolations read `subject`. With `streams`, the
  /// body may still be arriving.
  future<std::optional<message>> fetch(message subject, const plugin::host& here,
                                       bool streams = false);

  /// Logs and counts a failure, then waits. The wait grows with each failure since `reset_backoff`,
  /// and is at least the service's Retry-After.
  future<void> back_off(error cause, const plugin::host& here);
  /// Call this once a response has proved usable.
  void reset_backoff(const plugin::host& here);

  /// Sleeps until `due`, or until the input is stopped.
  future<void> sleep_until(instant due, const plugin::host& here) const;

  /// The minimum time from one response's header to the next request.
  duration min_interval{};

 private:
  future<result<message>> to_message(response fetched, const plugin::host& here, bool streams);

  /// The exchange that all requests belong to. `stop` cancels it.
  std::shared_ptr<exchange> exchange_;
  std::optional<retry_timer> backoff_;
  instant next_call_;
  metrics::meter failures_;
  std::shared_ptr<plugin::input_health> health_ = std::make_shared<plugin::input_health>();
};

}  // namespace eddy::polling
