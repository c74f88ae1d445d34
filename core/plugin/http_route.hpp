#pragma once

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

/// What a route's guards have decided about one request so far.
struct verdict {
  std::optional<http_response> rejection;
  /// Whether the request passes only if `authorize_body` accepts its body.
  bool needs_body = false;
  /// Headers to add to the response, whatever it turns out to be.
  header_block response_headers;
};

/// An input that callers reach over HTTP. Connections on all shards share its prototype. If its
/// address is empty, it is served on the address of the top-level `http` section.
///
/// The request handler calls `preflight`, `authorize`, `check_head`, `authorize_body`,
/// `check_body`, the pipeline, `render` and `decorate`, in that order. If a step before the
/// pipeline gives a response, only `decorate` follows.
class http_route : public input, public listen_settings, public route_match, public renderer {
 public:
  duration timeout = std::chrono::seconds{5};

  /// Identifies the route's authentication. Routes with the same text admit the same callers. Empty
  /// if anyone may call the route.
  virtual std::string_view guard() const { return {}; }

  /// Headers and query keys that this route reads as credentials.
  virtual std::vector<std::string> credential_names() const = 0;
  /// Whether eddy issued those credentials itself, so that no upstream needs them.
  virtual bool issues_credentials() const { return false; }

  /// The request headers in which this route's guards name the caller.
  virtual std::vector<std::string> identity_headers() const { return {}; }

  /// Returns the response to a CORS preflight, or nothing for any other request.
  virtual std::optional<http_response> preflight(const exchange& call) const = 0;

  /// Runs the guards on the request's head, and adds the caller's identity to `call`. Returns a
  /// future only if a guard has to wait. The arguments must then outlive that future.
  virtual std::optional<future<void>> authorize(exchange& /*call*/, const host& /*input*/,
                                                verdict& /*decided*/) const {
    return std::nullopt;
  }

  /// Runs the remaining guards, if `decided.needs_body`. It may be called on a worker.
  virtual void authorize_body(const exchange& /*call*/, const payload& /*body*/,
                              verdict& /*decided*/) const {}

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

  /// Adds the headers that every response of this route carries, including errors.
  virtual void decorate(const http_request& request, http_response& response) const = 0;
};

/// Returns the plan's input as an HTTP route, or null if it is not one.
inline const http_route* as_route(const input_plan& plan) {
  return dynamic_cast<const http_route*>(plan.prototype.get());
}

}  // namespace eddy::plugin
