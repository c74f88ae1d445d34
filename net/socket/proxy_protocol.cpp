#include "net/socket/proxy_protocol.hpp"

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "net/socket/address.hpp"

namespace eddy::net::proxy_protocol {
namespace {

constexpr std::string_view text_signature = "PROXY ";
constexpr std::size_t max_text_size = 107;
constexpr std::string_view binary_signature{"\r\n\r\n\0\r\nQUIT\n", 12};
constexpr std::size_t binary_head_size = 16;
constexpr std::size_t max_binary_size = 4096;

auto malformed() { return fail(fault::invalid, "the PROXY protocol header is malformed"); }

bool may_start_with(std::string_view start, std::string_view signature) {
  return signature.starts_with(start.substr(0, signature.size()));
}

unsigned byte_at(std::string_view bytes, std::size_t index) {
  return static_cast<unsigned char>(bytes[index]);
}

result<std::string> client_of_text(std::string_view line) {
  const auto words = split_list(line.substr(0, line.size() - 2), ' ');
  if (words.size() >= 2 && words[1] == "UNKNOWN") return {};
  if (words.size() != 6 || (words[1] != "TCP4" && words[1] != "TCP6")) return malformed();
  auto source = canonical_ip(words[2]);
  if (!source || !canonical_ip(words[3]) || !number_from<std::uint16_t>(words[4]) ||
      !number_from<std::uint16_t>(words[5])) {
    return malformed();
  }
  return std::move(*source);
}

result<std::string> client_of_binary(std::string_view header) {
  constexpr unsigned local_command = 0x20;
  constexpr unsigned proxy_command = 0x21;
  const auto command = byte_at(header, 12);
  if (command == local_command) return {};
  if (command != proxy_command) return malformed();
  const auto family = byte_at(header, 13) >> 4U;
  if (family != 1 && family != 2) return {};
  const std::size_t address_size = family == 1 ? 4 : 16;
  // Two addresses and two ports.
  if (header.size() < binary_head_size + 2 * address_size + 4) return malformed();
  return ip_text(header.substr(binary_head_size, address_size));
}

}  // namespace

result<std::size_t> header_size(std::string_view start) {
  if (may_start_with(start, binary_signature)) {
    if (start.size() < binary_head_size) return binary_head_size;
    const std::size_t size = binary_head_size + ((byte_at(start, 14) << 8U) | byte_at(start, 15));
    if (size > max_binary_size) return malformed();
    return size;
  }
  if (!may_start_with(start, text_signature)) {
    return fail(fault::invalid, "the connection does not start with a PROXY protocol header");
  }
  const auto end = start.substr(0, max_text_size).find("\r\n");
  if (end != std::string_view::npos) return end + 2;
  if (start.size() >= max_text_size) return malformed();
  return start.size() + 1;
}

result<std::string> client_of(std::string_view header) {
  return header.starts_with(binary_signature) ? client_of_binary(header) : client_of_text(header);
}

}  // namespace eddy::net::proxy_protocol
