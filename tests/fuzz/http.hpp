#pragma once

#include <algorithm>
#include <random>

#include "../net/parse_in_pieces.hpp"
#include "fuzz.hpp"

namespace eddy::fuzz {

/// Parses a message, requiring what holds in both directions.
inline net::parse_result parse_http(net::http_parser::subject what, std::string_view wire) {
  constexpr std::size_t max_header_bytes = 512;
  std::minstd_rand random{wire.size() + 1};
  auto whole = net::parse_in_pieces(what, max_header_bytes, wire, [&] { return wire.size(); });
  const auto pieces =
      net::parse_in_pieces(what, max_header_bytes, wire, [&] { return 1 + (random() % 16); });
  require(whole.has_value() == pieces.has_value(), "packets do not decide what is accepted");
  if (!whole) return whole;
  require(whole->head.headers.wire() == pieces->head.headers.wire() &&
              whole->body == pieces->body && whole->rest == pieces->rest,
          "packets do not decide what is read");

  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; };
  for (const auto& [name, content] : whole->head.headers) {
    require(is_token(name) && std::ranges::none_of(content, is_control), "fields can be sent on");
  }
  return whole;
}

}  // namespace eddy::fuzz
