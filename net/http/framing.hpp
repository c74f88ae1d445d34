#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/http/http_response.hpp"
#include "core/message/body_stream.hpp"

/// The rules for sending a message that hold in every HTTP version.
namespace eddy::net {

/// The body's length. Nothing for a stream whose sender did not declare one.
inline std::optional<std::uint64_t> length_of(const payload& body) {
  if (body.stream) return body.stream->length();
  return body.bytes.size();
}

/// Whether a request with this method declares its length even if its body is empty.
inline bool expects_body(std::string_view method) {
  return method == "POST" || method == "PUT" || method == "PATCH";
}

struct response_framing {
  bool sends_body = true;
  /// The value for Content-Length, if there is one.
  std::optional<std::uint64_t> length;
};

/// `body` is the response's, or an empty one. `to_head` says that the request's method is HEAD.
response_framing framing_of(const http_response& response, const payload& body, bool to_head);

/// The present time as a whole Date header line. It is valid until the next call on this thread.
std::string_view date_line();

/// The value in `date_line`.
std::string_view date_value();

}  // namespace eddy::net
