#include "net/outgoing_body.hpp"

#include <fmt/format.h>

namespace eddy::net {

std::optional<std::uint64_t> length_of(const payload& body) {
  if (body.stream) return body.stream->length();
  return body.bytes.size();
}

void append_framing(std::string& head, std::optional<std::uint64_t> length) {
  if (length) {
    const fmt::format_int digits{*length};
    head.append("Content-Length: ").append(digits.data(), digits.size()).append("\r\n");
  } else {
    head.append("Transfer-Encoding: chunked\r\n");
  }
}

future<tl::expected<void, relay_failure>> relay(body_stream& body, stream& to, bool chunked,
                                                duration patience) {
  for (;;) {
    const auto piece = co_await body.read();
    if (!piece) co_return tl::unexpected{relay_failure{piece.error()}};
    const auto size_line = chunked ? fmt::format("{:x}\r\n", piece->size()) : std::string{};
    const auto status = co_await to.write(patience, size_line, *piece, chunked ? "\r\n" : "");
    if (status != io::ok) co_return tl::unexpected{relay_failure{}};
    if (piece->empty()) co_return tl::expected<void, relay_failure>{};
  }
}

}  // namespace eddy::net
