#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.hpp"
#include "core/http/header_block.hpp"
#include "core/message/payload.hpp"

/// What a proxy must know about gRPC: its statuses, timeouts and message framing.
namespace eddy::grpc {

/// The statuses that eddy sends or tells apart.
enum class code : std::uint8_t {
  ok = 0,
  cancelled = 1,
  unknown = 2,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  already_exists = 6,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  aborted = 10,
  out_of_range = 11,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  data_loss = 15,
  unauthenticated = 16,
};

inline constexpr std::string_view content_type = "application/grpc";

/// Whether a Content-Type is gRPC's. That of gRPC-Web is not.
bool is_content_type(std::string_view type);

/// Reads a `grpc-timeout`, such as `100m`. Returns nothing if it is malformed.
std::optional<duration> parse_timeout(std::string_view text);
std::string format_timeout(duration left);

/// Returns the `grpc-status` among a response's trailers or, for a response without messages, its
/// headers. A stream has it once it has been read to its end.
std::optional<code> status_in(const header_block& headers, const header_block* trailers);

/// Returns `grpc-status`, and a `grpc-message` unless `message` is empty.
header_block status_fields(code status, std::string_view message = {});

/// The gRPC status that says the same as an error response of eddy's own.
code code_for(unsigned http_status);

/// The HTTP status that is retried, set aside and blamed on the server as `status` should be.
unsigned http_status_for(code status);

/// Returns the status of a response, or `http_status_for` its gRPC status if that is known.
unsigned effective_status(unsigned status, const header_block& headers, const payload& body);

/// Returns one uncompressed message as it is sent in a body.
std::string frame(std::string_view message);

}  // namespace eddy::grpc
