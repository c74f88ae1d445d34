#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tl/expected.hpp>

#include "core/base/time.hpp"
#include "core/http/header_block.hpp"
#include "net/http/protocol_error.hpp"

namespace eddy::net {

/// The start line and header fields of a request or a response.
struct message_head {
  std::string method;
  std::string target;
  unsigned status = 0;
  /// A request has all its fields. A response has lost its hop-by-hop fields, unless it is a 101.
  header_block headers;
  std::optional<std::uint64_t> content_length;
  /// How long the server keeps an idle connection, if its Keep-Alive field says.
  duration idle_timeout = duration::max();
  bool http_1_0 = false;
  bool keep_alive = false;
  bool upgrade = false;
  bool expects_continue = false;
};

/// Parses one HTTP/1 message, with Beast. Each call removes the bytes that it used from the front
/// of `input`. The next call must offer the rest again.
class http_parser {
 public:
  enum class subject : std::uint8_t { request, response, response_to_head };

  http_parser(subject what, std::size_t max_header_bytes);
  ~http_parser();

  /// Returns whether the head is now complete.
  tl::expected<bool, protocol_error> read_head(std::string_view& input);
  message_head& head();
  const message_head& head() const;

  /// Returns the next piece of the body, as a view of `input`. It is empty at the end of the body,
  /// and when more input is needed.
  tl::expected<std::string_view, protocol_error> read_body(std::string_view& input);

  /// How much is left of a body whose length was declared. Zero for any other.
  std::uint64_t body_left() const;
  /// Counts some of `body_left` as read.
  void skip_body(std::size_t bytes);

  /// Tells the parser that the peer has closed. Returns whether the message is complete.
  bool end_input();

  bool done() const;

  /// Moves out the fields that followed a chunked body.
  header_block take_trailers();

  class machine;

 private:
  std::unique_ptr<machine> machine_;
};

std::string_view reason_phrase(unsigned status);

}  // namespace eddy::net
