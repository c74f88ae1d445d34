#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/async/cancellation.hpp"
#include "core/http/http_response.hpp"

/// What a call to an upstream is made of, in any HTTP version.
namespace eddy::net {

struct upstream_request {
  std::string method;
  std::string target;
  /// Without Content-Length or Transfer-Encoding. Host is added unless it is present.
  header_block headers;
  std::shared_ptr<const payload> body;
  /// Whether the headers ask to switch protocols, so that a 101 is a valid answer.
  bool upgrade = false;
  /// Whether the body's trailers go with it.
  bool relays_trailers = false;
  /// Whether an attempt is writing the request right now.
  mutable bool being_sent = false;

  /// Validates the method, target and Host, since a journal entry or a mapping may supply them.
  /// Returns the Host, if `headers` have one.
  result<std::optional<std::string_view>> checked_host() const;

  bool may_have_trailers() const { return relays_trailers && body->trailers; }

  /// Returns the trailers to send once the body has ended. A server may merge them into the
  /// headers, so none may name what eddy or its config decides.
  header_block trailers(const pipeline_policy& policy) const;
};

/// The deadlines and callbacks of one call. A call ends with the body of a small response, or with
/// the head of a streamed one.
struct call_options {
  /// Called again once the deadline passes, since a streamed upload may have moved it.
  std::function<instant()> deadline;
  /// A deadline for connecting alone, which leaves time to try another server.
  instant connect_by = never;
  /// Optional. Ends the call early when it fires.
  const cancellation* cancelled = nullptr;
  /// Optional. Called for each 1xx response.
  std::function<void(unsigned, const header_block&)> send_informational;
  /// Whether to bypass the pool. A failure on a new connection is never `stale`.
  bool fresh_connection = false;
  /// Whom the response's memory is counted for.
  budget_user user;
};

/// Why a call got no response, and how far it came. That decides whether a retry is safe.
struct call_failure {
  enum class stage : std::uint8_t {
    connecting,  ///< Nothing was sent.
    stale,       ///< A pooled connection closed without a byte of answer. It may have been sent.
    sent,
    own_side,  ///< The request's own body or its caller failed. The upstream is not to blame.
  };

  error cause;
  stage when = stage::sent;
};

using call_result = tl::expected<http_response, call_failure>;

[[gnu::cold]] tl::unexpected<call_failure> call_failed(
    fault kind, std::string why, call_failure::stage when = call_failure::stage::sent);

/// What a call in flight is waiting for.
enum class awaiting : std::uint8_t {
  server,
  upload,        ///< More of the request's own body.
  grpc_message,  ///< The same, from a caller who may itself be waiting for a reply.
};

/// Returns the failure of a call whose `cancelled` has fired, or whose deadline has passed while it
/// waited for its upload. Returns nothing otherwise.
std::optional<call_failure> cancellation_of(const call_options& options,
                                            awaiting what = awaiting::server);

}  // namespace eddy::net
