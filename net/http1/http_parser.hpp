#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tl/expected.hpp>

#include "core/base/time.hpp"
#include "core/http/header_block.hpp"

namespace eddy::net {

struct message_head {
  std::string method;
  std::string target;
  unsigned status = 0;
  /// All of a request's fields. A response's lack those of one hop, unless it switches protocols.
  header_block headers;
  std::optional<std::uint64_t> content_length;
  /// How long the server keeps an idle connection, if its Keep-Alive field says.
  duration idle_timeout = duration::max();
  bool http_1_0 = false;
  bool keep_alive = false;
  bool upgrade = false;
  bool expects_continue = false;
};

/// Why bytes are not HTTP that eddy accepts, and the status that a caller gets for them.
struct protocol_error {
  unsigned status = 400;
  std::string detail;
};

/// Parses one HTTP/1 message. Each call removes what it used from the front of `input`, and what
/// it leaves must be offered again.
class http_parser {
 public:
  enum class subject : std::uint8_t { request, response, response_to_head };

  http_parser(subject what, std::size_t max_header_bytes);
  ~http_parser();

  /// Whether the head is now complete.
  tl::expected<bool, protocol_error> read_head(std::string_view& input);
  message_head& head();
  const message_head& head() const;

  /// The next piece of the body, within `input`. Empty at the end, or when more input is needed.
  tl::expected<std::string_view, protocol_error> read_body(std::string_view& input);

  /// How much is left of a body whose length was declared. Zero for any other.
  std::uint64_t body_left() const;
  /// Counts some of `body_left` as read.
  void skip_body(std::size_t bytes);

  /// Whether the message is whole, given that the peer has nothing more to send.
  bool end_input();

  bool done() const;

  class machine;

 private:
  std::unique_ptr<machine> machine_;
};

std::string_view reason_phrase(unsigned status);

}  // namespace eddy::net
