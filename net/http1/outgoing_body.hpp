#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/message/body_stream.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// Nothing for a stream whose sender did not declare it.
std::optional<std::uint64_t> length_of(const payload& body);

/// Content-Length, or for an unknown length, Transfer-Encoding.
class framing_line {
 public:
  explicit framing_line(std::optional<std::uint64_t> length);
  std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 40> text_;
  std::size_t size_;
};

struct pump_failure {
  /// Set when reading the body failed, and not writing it.
  std::optional<error> source;
};

/// Writes a body as it arrives. After a failure the peer has not been told that it is complete.
future<tl::expected<void, pump_failure>> pump(body_stream& body, stream& to, bool chunked,
                                              duration idle_timeout);

}  // namespace eddy::net
