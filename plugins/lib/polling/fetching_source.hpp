#pragma once

#include <memory>
#include <optional>

#include "core/async/backoff.hpp"
#include "core/plugin/input.hpp"
#include "plugins/lib/http_client/client.hpp"

namespace eddy::polling {

/// The base of an input that asks a service for its messages. A failure never ends it.
class fetching_source : public plugin::source, public http::client {
 public:
  template <class Input>
  static void describe_fetching(config::spec<Input>& spec) {
    spec.template include<http::client_settings>();
    spec.field("auto_replay_nacks", &Input::replays_failures, replays_failures_doc);
    spec.require("forward_request", "an input has no caller's request to forward",
                 [](const Input& s) { return !s.forward_request; });
  }

  void open(const plugin::host& here) override;
  void stop() override;

 protected:
  bool stopped() const { return exchange_->caller_gone.fired(); }
  const cancellation& stopping() const { return exchange_->caller_gone; }

  /// Keys for a message that has not entered the pipeline.
  eddy::metadata own_keys() const { return eddy::metadata{exchange_}; }

  /// Asks until the service gives a good answer, and makes that a message. Nothing once stopped.
  /// The request's interpolations read `subject`. With `streams`, the body may still be arriving.
  future<std::optional<message>> fetch(message subject, const plugin::host& here,
                                       bool streams = false);

  /// Reports a failure and waits, longer for each one since `recovered`, or as the service asks.
  future<void> back_off(error cause, const plugin::host& here);
  void recovered() { backoff_->reset(); }

  /// Ends early once stopped.
  future<void> sleep_until(instant due, const plugin::host& here) const;

  /// From the head of one answer to the next request.
  duration least_gap{};

 private:
  future<result<message>> to_message(response fetched, const plugin::host& here, bool streams);

  /// That of the requests. It is abandoned on `stop`.
  std::shared_ptr<exchange> exchange_;
  std::optional<backoff> backoff_;
  instant next_call_;
  metrics::meter failures_;
};

}  // namespace eddy::polling
