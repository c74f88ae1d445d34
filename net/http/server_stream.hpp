#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/async/future.hpp"
#include "core/http/http_response.hpp"

namespace eddy::net {

/// One request and its response on a caller's connection, once the request's head has been read.
///
/// The request handler sees only this interface, so it does not depend on the HTTP version.
class server_stream {
 public:
  /// Applies the limits of `policy` to the rest of the request. The route, and so the pipeline, is
  /// known only after the head has been read.
  virtual void set_policy(const pipeline_policy& policy) = 0;

  /// Counts the connection and the request's memory for `route`, and returns the resulting user.
  /// Returns nothing if the connections have no room for a request to that route.
  virtual std::optional<budget_user> assign(std::uint32_t route) = 0;

  /// Returns a small body whole, and any other as a stream. `on_progress` is called for each piece
  /// of a stream.
  virtual future<result<std::shared_ptr<const payload>>> read_body(
      const http_request& request, std::function<void()> on_progress) = 0;

  /// Whether a read of the body is waiting for the caller to send more.
  virtual bool waiting_for_caller() const = 0;

  /// Why a streamed request body could not be read to its end, if it could not.
  virtual const std::optional<error>& body_failure() const = 0;

  /// Starts to send a 1xx response.
  virtual void send_informational(unsigned status, const header_block& headers) = 0;

  /// Sends the final response. Fails if the source of a streamed body broke off. A caller that
  /// leaves meanwhile is not a failure.
  virtual future<result<void>> respond(http_response response) = 0;

  /// After `respond` to a gRPC call: whether the caller left before the response's end.
  virtual bool caller_left() const { return false; }

  /// After `respond`: how many bytes of each body crossed the connection.
  virtual std::uint64_t body_bytes_received() const = 0;
  virtual std::uint64_t body_bytes_sent() const = 0;

  /// Closes the connection once its current request has been answered.
  virtual void drain() = 0;

 protected:
  ~server_stream() = default;
};

}  // namespace eddy::net
