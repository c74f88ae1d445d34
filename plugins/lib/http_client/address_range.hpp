#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/config/codec.hpp"

namespace eddy::http {

/// An IP address, or a CIDR block such as `10.0.0.0/8`.
class address_range {
 public:
  static std::optional<address_range> parse(std::string_view text);
  bool contains(const address_range& address) const;

 private:
  /// An IPv4 address is stored as an IPv4-mapped IPv6 address.
  std::array<std::uint8_t, 16> bytes_{};
  unsigned prefix_bits_ = 128;
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::address_range> {
  static value_type type() { return {.name = "address or block", .form = shape::string}; }
  static bool read(const node& source, http::address_range& out, context& ctx);
};
