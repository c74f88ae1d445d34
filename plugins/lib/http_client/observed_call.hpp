#pragma once

#include <memory>

#include "core/observe/recorder.hpp"
#include "net/http/upstream_request.hpp"
#include "net/http/url.hpp"

namespace eddy::http {

/// Reports the attempts of one call to the exchange's access log and recording, and gives each
/// attempt its trace context. One attempt runs at a time.
class observed_call {
 public:
  /// `propagates` is false if the config decides the request's `traceparent`.
  observed_call(const exchange& origin, const plugin::identity& caller, bool propagates)
      : origin_{origin},
        caller_{caller},
        parent_{origin.recorder ? origin.recorder->step_of(&caller) : 0},
        propagates_{propagates && origin.trace.local} {}

  void begin_attempt(const net::origin& server, net::upstream_request& request) {
    if (origin_.upstream || origin_.recorder || propagates_) begin(server, request);
  }

  void end_attempt(const net::call_result& received) {
    if (origin_.upstream || step_) end(received);
  }

 private:
  void begin(const net::origin& server, net::upstream_request& request);
  void end(const net::call_result& received);

  const exchange& origin_;
  const plugin::identity& caller_;
  /// The caller's step.
  std::size_t parent_;
  bool propagates_;
  std::uint32_t attempts_ = 0;
  std::unique_ptr<observe::recorder::open_step> step_;
};

}  // namespace eddy::http
