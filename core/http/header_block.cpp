#include "core/http/header_block.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/base/text.hpp"

namespace eddy {

void header_block::add_trusted(std::string_view name, std::string_view value) {
  constexpr std::size_t initial_capacity = 256;
  if (text_.empty()) text_.reserve(initial_capacity);
  const auto start = text_.size();
  text_.resize(start + name.size() + value.size() + punctuation);
  auto* out = text_.data() + start;
  const auto put = [&out](std::string_view piece) { out += piece.copy(out, piece.size()); };
  put(name);
  put(": ");
  put(value);
  put("\r\n");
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
  remove_if([name](const header& field) { return same_header(field.name, name); });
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
  for (std::string_view rest = text_; rest.size() > name.size() + 1;) {
    const auto end = rest.find('\r');
    if (rest[name.size()] == ':' && equal_ignoring_case(rest.substr(0, name.size()), name)) {
      const auto field = *iterator{rest};
      if (field.name.size() == name.size()) return field.value;
    }
    rest.remove_prefix(std::min(end, rest.size() - 2) + 2);
  }
  return std::nullopt;
}

bool is_token(std::string_view text) {
  constexpr std::string_view separators = "\"(),/:;<=>?@[\\]{}";
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return c > ' ' && c < 0x7f && separators.find(c) == std::string_view::npos;
  });
}

bool same_header(std::string_view a, std::string_view b) {
  const auto folded = [](char c) { return c == '_' ? '-' : ascii_lower(c); };
  return std::ranges::equal(a, b, {}, folded, folded);
}

bool may_pass_for(std::string_view a, std::string_view b) {
  const auto folded = [](char c) {
    return is_digit(c) || ascii_lower(c) != ascii_upper(c) ? ascii_lower(c) : '-';
  };
  return std::ranges::equal(a, b, {}, folded, folded);
}

std::string canonical_header_name(std::string_view name) {
  std::string canonical{name};
  bool starts_word = true;
  for (char& c : canonical) {
    c = starts_word ? ascii_upper(c) : ascii_lower(c);
    starts_word = c == '-';
  }
  return canonical;
}

bool is_hop_by_hop(std::string_view name) {
  const auto is = [name](std::string_view other) { return equal_ignoring_case(name, other); };
  return is("Connection") || is("Content-Length") || is("Expect") || is("Keep-Alive") ||
         is("Proxy-Authenticate") || is("Proxy-Authorization") || is("Proxy-Connection") ||
         is("TE") || is("Trailer") || is("Transfer-Encoding") || is("Upgrade");
}

bool is_digest_header(std::string_view name) {
  constexpr std::array names{"Content-MD5", "Content-Digest", "Digest", "Repr-Digest"};
  return std::ranges::any_of(names, [name](auto one) { return equal_ignoring_case(name, one); });
}

}  // namespace eddy
