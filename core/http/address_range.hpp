#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/config/codec.hpp"

namespace eddy {

/// Stands for the address of a caller on a Unix socket, which has none.
inline constexpr std::string_view unix_peer = "unix";

/// An IP address, a CIDR block such as `10.0.0.0/8`, or `unix_peer`.
class address_range {
 public:
  static std::optional<address_range> parse(std::string_view text);
  bool contains(const address_range& address) const;

  /// Returns bytes that are equal only for equal ranges.
  std::string identity() const {
    return std::string{bytes_.begin(), bytes_.end()} +
           (unix_ ? "u" : std::to_string(prefix_bits_)) + ' ';
  }

  bool operator==(const address_range&) const = default;

 private:
  /// An IPv4 address is stored as an IPv4-mapped IPv6 address.
  std::array<std::uint8_t, 16> bytes_{};
  unsigned prefix_bits_ = 128;
  bool unix_ = false;
};

/// Whether `ip` is an address in one of `ranges`.
bool is_within(std::string_view ip, std::span<const address_range> ranges);

}  // namespace eddy

template <>
struct eddy::config::codec<eddy::address_range> {
  static value_type type() { return {.name = "address or block", .form = shape::string}; }
  static bool read(const node& source, address_range& out, context& ctx);
};
