#include "core/http/address_range.hpp"

#include <algorithm>

#include <arpa/inet.h>

#include "core/base/number_text.hpp"

namespace eddy {

std::optional<address_range> address_range::parse(std::string_view text) {
  address_range range;
  range.unix_ = text == unix_peer;
  if (range.unix_) return range;
  const std::string address{text.substr(0, text.find('/'))};
  unsigned mapped_bits = 0;
  if (::inet_pton(AF_INET, address.c_str(), &range.bytes_[12]) == 1) {
    range.bytes_[10] = range.bytes_[11] = 0xff;
    mapped_bits = 96;
  } else if (::inet_pton(AF_INET6, address.c_str(), range.bytes_.data()) != 1) {
    return std::nullopt;
  }
  if (address.size() == text.size()) return range;
  const auto bits = number_from<unsigned>(text.substr(address.size() + 1));
  if (!bits || *bits > 128 - mapped_bits) return std::nullopt;
  range.prefix_bits_ = mapped_bits + *bits;
  return range;
}

bool address_range::contains(const address_range& address) const {
  if (unix_ || address.unix_) return unix_ == address.unix_;
  const auto whole = prefix_bits_ / 8;
  const auto spare = prefix_bits_ % 8;
  return std::equal(bytes_.begin(), bytes_.begin() + whole, address.bytes_.begin()) &&
         (spare == 0 || ((bytes_[whole] ^ address.bytes_[whole]) >> (8 - spare)) == 0);
}

bool is_within(std::string_view ip, std::span<const address_range> ranges) {
  const auto address = ranges.empty() ? std::nullopt : address_range::parse(ip);
  return address &&
         std::ranges::any_of(ranges, [&](const auto& range) { return range.contains(*address); });
}

}  // namespace eddy

bool eddy::config::codec<eddy::address_range>::read(const node& source, address_range& out,
                                                    context& ctx) {
  const auto parsed = address_range::parse(source.text);
  if (!parsed) return ctx.mismatch(source, "an IP address or a block", "write 10.0.0.0/8 or ::1");
  out = *parsed;
  return true;
}
