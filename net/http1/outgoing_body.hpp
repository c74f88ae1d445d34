#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/message/body_stream.hpp"
#include "net/http/framing.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// The Content-Length header line, or Transfer-Encoding for an unknown length.
class framing_line {
 public:
  explicit framing_line(std::optional<std::uint64_t> length);
  std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 40> text_;
  std::size_t size_;
};

struct pump_failure {
  /// Set if reading the body failed. Empty if writing it failed.
  std::optional<error> source;
};

/// Writes a streamed body to `to` as it arrives. It leaves a chunked body unterminated, so that the
/// peer cannot take it for complete until it gets the `last_chunk`.
future<tl::expected<void, pump_failure>> pump(body_stream& body, stream& to, bool chunked,
                                              duration idle_timeout);

/// Returns the end of a chunked body: `bytes` as a chunk unless it is empty, and the trailers.
std::string last_chunk(std::string_view bytes, const header_block& trailers);

}  // namespace eddy::net
