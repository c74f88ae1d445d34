#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/recycled.hpp"
#include "core/http/http_request.hpp"
#include "net/http/protocol_error.hpp"

namespace eddy::net::http2 {

/// The fields of one header block, translated to the form that they have in HTTP/1.
///
/// nghttp2 has already refused what is malformed in HTTP/2, such as a line break in a value, a
/// Transfer-Encoding, or a Content-Length that is not one number.
class received_fields : public recycled {
 public:
  enum class subject : std::uint8_t { request, response, trailers };

  /// Fields beyond `limit` are counted but not kept.
  void add(std::string_view name, std::string_view value, subject what, std::size_t limit);

  /// Moves a request's fields to `request`, and validates them.
  std::optional<protocol_error> take_request(http_request& request, std::size_t limit);

  header_block headers;
  unsigned status = 0;
  std::optional<std::uint64_t> content_length;
  /// The size as HTTP/2 counts it.
  std::size_t size = 0;
  bool announces_trailers = false;
  bool expects_continue = false;

 private:
  void add_pseudo(std::string_view name, std::string_view value);
  /// Returns false if the field does not go into `headers` as it is.
  bool note_request_field(std::string_view name, std::string_view value);

  std::string method_;
  std::string path_;
  std::string more_cookies_;
  std::optional<protocol_error> violation_;
  bool secure_ = false;
  bool has_authority_ = false;
  bool has_cookie_ = false;
  bool is_grpc_ = false;
  bool path_too_long_ = false;
};

}  // namespace eddy::net::http2
