#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/message/body_stream.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// The body's length. Nothing for a stream whose sender did not declare one.
std::optional<std::uint64_t> length_of(const payload& body);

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

/// Writes a streamed body to `to` as it arrives. After a failure, the body is left unterminated, so
/// the peer cannot take it for complete.
future<tl::expected<void, pump_failure>> pump(body_stream& body, stream& to, bool chunked,
                                              duration idle_timeout);

}  // namespace eddy::net
