#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/config/codec.hpp"
#include "core/message.hpp"

/// What a gateway does to a request that it passes on (RFC 9110, section 7).
namespace eddy::http {

/// An IP address, or a block of them such as `10.0.0.0/8`.
class address_range {
 public:
  static std::optional<address_range> parse(std::string_view text);
  bool contains(const address_range& address) const;

 private:
  /// IPv4 is mapped into IPv6.
  std::array<std::uint8_t, 16> bytes_{};
  unsigned prefix_bits_ = 128;
};

/// The caller's raw path and query, without `strip_prefix`, after those of `base`.
std::string forwarded_target(std::string_view base, const http_request& request,
                             std::string_view strip_prefix);

/// The caller's end-to-end headers as the pipeline left them, with those that a gateway adds.
/// Content-Type and Content-Encoding describe `body`. It fails on a request that is in a loop.
result<header_block> forwarded_headers(const message& outgoing, const payload& body,
                                       std::span<const address_range> trusted_proxies);

/// Whether a TRACE or OPTIONS may travel no further.
bool ends_here(const http_request& request);

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::address_range> {
  static value_type type() { return {.name = "address or block", .form = shape::string}; }
  static bool read(const node& source, http::address_range& out, context& ctx);
};
