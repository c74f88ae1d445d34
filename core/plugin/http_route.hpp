#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/http/http_response.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/listen_settings.hpp"
#include "core/plugin/renderer.hpp"
#include "core/plugin/route_match.hpp"

namespace eddy::plugin {

/// What the request handler gives a route's guards for one request, and what they decide.
struct guard_check {
  std::shared_ptr<exchange> call;
  const host& input;
  /// What guards keep on this shard, such as a connection pool, by the guard's address.
  std::map<const void*, std::shared_ptr<void>>& shard_state;
  /// Whether the request passes only if `authorize_body` accepts its body.
  bool needs_body = false;
  /// Headers to add to the response, whatever it turns out to be.
  header_block response_headers;
  /// Whether the request has an idempotency key, and so must pass `recall`.
  bool needs_recall = false;
  /// If `recall` sets this, it gets the response before that is sent. The request then goes on even
  /// if its caller hangs up, since the caller may ask again.
  std::function<future<http_response>(http_response)> remember;
  /// Whether the pipeline failed because it could not connect to a destination.
  bool unreachable = false;
};

/// An input that callers reach over HTTP. Connections on all shards share its prototype. If its
/// address is empty, it is served on the address of the top-level `http` section.
///
/// The request handler calls `preflight`, `check_head`, `authorize`, `authorize_body`, `admit`,
/// `check_body`, `recall`, the pipeline, `render` and `decorate`, in that order. If a step before
/// the pipeline gives a response, only `decorate` follows.
class http_route : public input, public listen_settings, public route_match, public renderer {
 public:
  duration timeout = std::chrono::seconds{5};
  /// Set for one of the top-level `routes`: the `listeners` that serve it, or none for all of them.
  std::optional<std::vector<std::string>> listener_names;

  /// The output that records the requests which are refused before the pipeline does so, or null.
  virtual const output_plan* refusal_archive() const { return nullptr; }

  /// Identifies the route's `auth` and `allow_ips`. Routes with the same text admit the same
  /// callers. Empty if anyone may call the route.
  virtual std::string_view guard() const { return {}; }

  /// Headers and query keys that this route reads as credentials.
  virtual std::vector<std::string> credential_names() const = 0;
  /// Whether eddy issued those credentials itself, so that no upstream needs them.
  virtual bool issues_credentials() const { return false; }

  /// The request headers in which this route's guards name the caller.
  virtual std::vector<std::string> identity_headers() const { return {}; }

  /// Returns the response to a CORS preflight, or nothing for any other request.
  virtual std::optional<http_response> preflight(const exchange& call) const = 0;

  /// Whether `authorize` has anything to do.
  virtual bool has_guards() const { return false; }

  /// Runs the guards on the request's head, and adds the caller's identity to the exchange. Returns
  /// a response to reject the request.
  virtual future<std::optional<http_response>> authorize(guard_check& /*check*/) const {
    co_return std::nullopt;
  }

  /// Authenticates the body, if `check.needs_body`. It may be called on a worker.
  virtual std::optional<http_response> authorize_body(guard_check& /*check*/,
                                                      const payload& /*body*/) const {
    return std::nullopt;
  }

  /// Runs the guards that follow authentication, such as a rate limit. `authorize` does so itself,
  /// unless `check.needs_body`.
  virtual future<std::optional<http_response>> admit(guard_check& /*check*/) const {
    return ready_future<std::optional<http_response>>(std::nullopt);
  }

  /// Checks the request before its body is read. Returns a response to reject it.
  virtual std::optional<http_response> check_head(const exchange& /*call*/) const { return {}; }

  /// Whether the whole body must pass `check_body` before the pipeline sees it.
  virtual bool checks_body() const { return false; }
  /// The route's own limit on the size of a body, streamed or not.
  virtual std::optional<std::size_t> body_limit() const { return std::nullopt; }
  virtual std::optional<http_response> check_body(const exchange& /*call*/,
                                                  const payload& /*body*/) const {
    return std::nullopt;
  }

  /// Returns the response to a request that repeats an earlier one, if `check.needs_recall`.
  virtual future<std::optional<http_response>> recall(guard_check& /*check*/,
                                                      const payload& /*body*/) const {
    return ready_future<std::optional<http_response>>(std::nullopt);
  }

  /// Adds the headers that every response of this route carries, including errors.
  virtual void decorate(const http_request& request, http_response& response) const = 0;
};

/// Returns the plan's input as an HTTP route, or null if it is not one.
inline const http_route* as_route(const input_plan& plan) {
  return dynamic_cast<const http_route*>(plan.prototype.get());
}

}  // namespace eddy::plugin
