#pragma once

#include <memory>

#include "net/http/http_pool.hpp"
#include "plugins/lib/http_client/client_settings.hpp"

namespace eddy::http {

/// A request that is ready to send.
struct outgoing_request {
  /// Set only if the URL's interpolated host chose the server. Otherwise the client picks an
  /// upstream.
  std::optional<net::origin> server;
  std::shared_ptr<net::upstream_request> request;
  /// The result of `hash_on`.
  std::string hash_key;
  /// Whether a tracer may set the `traceparent`.
  bool propagates_trace = false;
};

/// Builds the request for `messages[index]`. If `joined`, the body is the whole batch as multipart.
/// `for_processor` says that the response will replace the message.
result<outgoing_request> build_request(const client_settings& settings, const batch& messages,
                                       std::size_t index, bool joined, bool for_processor);

/// Returns the Authorization value for HTTP Basic, given `user:password`.
std::string basic_authorization(std::string_view user_and_password);

}  // namespace eddy::http
