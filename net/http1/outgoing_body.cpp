#include "net/http1/outgoing_body.hpp"

#include <fmt/compile.h>

#include "net/http1/incoming_message.hpp"

namespace eddy::net {

framing_line::framing_line(std::optional<std::uint64_t> length) {
  const auto* const end =
      length ? fmt::format_to(text_.data(), FMT_COMPILE("Content-Length: {}\r\n"), *length)
             : fmt::format_to(text_.data(), FMT_COMPILE("Transfer-Encoding: chunked\r\n"));
  size_ = static_cast<std::size_t>(end - text_.data());
}

future<tl::expected<void, pump_failure>> pump(body_stream& body, stream& to, bool chunked,
                                              duration idle_timeout) {
  auto* const direct = chunked ? nullptr : dynamic_cast<incoming_message*>(&body);
  for (;;) {
    const auto piece = co_await body.read();
    if (!piece) co_return tl::unexpected{pump_failure{piece.error()}};
    if (piece->empty()) co_return tl::expected<void, pump_failure>{};
    const auto size_line = chunked ? fmt::format("{:x}\r\n", piece->size()) : std::string{};
    const auto status = co_await to.write(idle_timeout, size_line, *piece, chunked ? "\r\n" : "");
    if (status != io::ok) co_return tl::unexpected{pump_failure{}};
    if (direct != nullptr) direct->splice_to(to);
  }
}

std::string last_chunk(std::string_view bytes, const header_block& trailers) {
  if (bytes.empty()) return fmt::format("0\r\n{}\r\n", trailers.wire());
  return fmt::format("{:x}\r\n{}\r\n0\r\n{}\r\n", bytes.size(), bytes, trailers.wire());
}

}  // namespace eddy::net
