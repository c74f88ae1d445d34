#pragma once

#include <cstdint>

namespace eddy::http {

/// What the component that makes a call will do with the response.
enum class response_use : std::uint8_t {
  /// Only the status matters. The client discards the body.
  ignored,
  /// The caller gets the response, whatever its status. The body may be streamed.
  proxied,
  /// The caller gets the response joined with others, so the client buffers it as for `read`.
  proxied_whole,
  /// The response becomes the message. The client buffers it, in an encoding that eddy can decode.
  read,
  /// A polling input made the call. The input reads the body itself, and may cancel the call.
  fetched,
};

constexpr bool is_proxied(response_use use) {
  return use == response_use::proxied || use == response_use::proxied_whole;
}

constexpr bool is_read_whole(response_use use) {
  return use == response_use::read || use == response_use::proxied_whole;
}

}  // namespace eddy::http
