#pragma once

#include "net/http1/http_parser.hpp"

namespace eddy::net {

struct parsed_message {
  message_head head;
  std::string body;
  /// What follows the message.
  std::string rest;
  bool ended_with_connection = false;
};

/// The error's status is 0 if the message is incomplete.
using parse_result = tl::expected<parsed_message, protocol_error>;

/// What a parser makes of `wire` when it arrives in pieces of up to `piece_size()` bytes.
template <class Sizes>
parse_result parse_in_pieces(http_parser::subject what, std::size_t max_header_bytes,
                             std::string_view wire, Sizes piece_size) {
  http_parser parser{what, max_header_bytes};
  std::string buffer;
  std::string body;
  for (bool head_done = false; !parser.done();) {
    if (wire.empty()) {
      if (head_done && parser.end_input()) return parsed_message{parser.head(), body, {}, true};
      return tl::unexpected{protocol_error{0, "incomplete"}};
    }
    const auto piece = wire.substr(0, piece_size());
    wire.remove_prefix(piece.size());
    std::string_view input = buffer.append(piece);
    if (!head_done) {
      const auto complete = parser.read_head(input);
      if (!complete) return tl::unexpected{complete.error()};
      head_done = *complete;
    }
    while (head_done) {
      const auto next = parser.read_body(input);
      if (!next) return tl::unexpected{next.error()};
      if (next->empty()) break;
      body += *next;
    }
    buffer = std::string{input};
  }
  return parsed_message{parser.head(), body, buffer + std::string{wire}};
}

}  // namespace eddy::net
