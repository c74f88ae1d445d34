#include "core/header_block.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "core/text.hpp"

namespace eddy {

void header_block::add_trusted(std::string_view name, std::string_view value) {
  constexpr std::size_t usual_size = 256;
  if (text_.empty()) text_.reserve(usual_size);
  text_.append(name).append(": ").append(value).append("\r\n");
}

void header_block::add(std::string_view name, std::string_view value) {
  if (!is_token(name)) return;
  add_trusted(name, value);
  const auto value_end = text_.end() - 2;
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; };
  std::replace_if(value_end - std::ssize(value), value_end, is_control, ' ');
}

void header_block::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void header_block::remove(std::string_view name) {
  if (!find(name)) return;
  remove_if([name](const header& field) { return equal_ignoring_case(field.name, name); });
}

void header_block::remove_connection_options() {
  std::unordered_set<std::string> named;
  for (const auto& field : *this) {
    if (!equal_ignoring_case(field.name, "Connection")) continue;
    for (const auto option : split_list(field.value, ',')) {
      if (!is_hop_by_hop(option)) named.insert(ascii_lower(option));
    }
  }
  if (named.empty()) return;
  remove_if([&](const header& field) { return named.contains(ascii_lower(field.name)); });
}

std::optional<std::string_view> header_block::find(std::string_view name) const {
  for (const auto& field : *this) {
    if (equal_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

bool is_token(std::string_view text) {
  constexpr std::string_view separators = "\"(),/:;<=>?@[\\]{}";
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return c > ' ' && c < 0x7f && separators.find(c) == std::string_view::npos;
  });
}

std::string canonical_header_name(std::string_view name) {
  auto canonical = ascii_lower(name);
  bool starts_word = true;
  for (char& c : canonical) {
    if (starts_word && c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    starts_word = c == '-';
  }
  return canonical;
}

bool is_hop_by_hop(std::string_view name) {
  using namespace std::string_view_literals;
  static constexpr std::array names{"Connection"sv,
                                    "Content-Length"sv,
                                    "Expect"sv,
                                    "Keep-Alive"sv,
                                    "Proxy-Authenticate"sv,
                                    "Proxy-Authorization"sv,
                                    "Proxy-Connection"sv,
                                    "TE"sv,
                                    "Trailer"sv,
                                    "Transfer-Encoding"sv,
                                    "Upgrade"sv};
  return std::ranges::any_of(names, [name](auto hop) { return equal_ignoring_case(name, hop); });
}

}  // namespace eddy
