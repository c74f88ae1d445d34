#include "core/http/header_block.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>
#include <unordered_set>

#include "core/base/text.hpp"

namespace eddy {
namespace {

char loosely_folded(char c) {
  return is_digit(c) || ascii_lower(c) != ascii_upper(c) ? ascii_lower(c) : '-';
}

}  // namespace

header_block::header_block(const header_block& other) {
  if (!other.empty()) *this = other.with_capacity(other.bytes_used());
}

header_block header_block::with_capacity(std::size_t bytes) const {
  constexpr std::size_t step = 64;
  const auto capacity = (bytes + step - 1) / step * step;
  if (capacity > std::numeric_limits<std::uint32_t>::max()) {
    throw std::length_error{"the headers are too large"};
  }
  header_block copy;
  copy.storage_ = static_cast<char*>(recycled::operator new(capacity));
  copy.capacity_ = static_cast<std::uint32_t>(capacity);
  copy.text_size_ = text_size_;
  copy.count_ = count_;
  std::copy_n(storage_, text_size_, copy.storage_);
  std::copy_backward(sizes_end() - count_, sizes_end(), copy.sizes_end());
  return copy;
}

void header_block::add_trusted(std::string_view name, std::string_view value) {
  constexpr std::size_t initial_capacity = 384;
  const auto line_size = name.size() + value.size() + punctuation;
  if (const auto needed = bytes_used() + line_size + sizeof(field_size); needed > capacity_) {
    // `name` and `value` may view this block, so it is replaced last.
    auto grown = with_capacity(std::max({needed, initial_capacity, 2 * std::size_t{capacity_}}));
    grown.add_trusted(name, value);
    *this = std::move(grown);
    return;
  }
  auto* out = storage_ + text_size_;
  text_size_ += static_cast<std::uint32_t>(line_size);
  *(sizes_end() - ++count_) = {static_cast<std::uint32_t>(name.size()),
                               static_cast<std::uint32_t>(value.size())};
  const auto put = [&out](std::string_view piece) { out += piece.copy(out, piece.size()); };
  put(name);
  put(": ");
  put(value);
  put("\r\n");
}

void header_block::add_capitalised(std::string_view name, std::string_view value) {
  const auto start = text_size_;
  add_trusted(name, value);
  auto* const first = storage_ + start;
  *first = ascii_upper(*first);
  for (auto* c = first; c != first + name.size(); ++c) {
    if (*c == '-') c[1] = ascii_upper(c[1]);
  }
}

void header_block::add(std::string_view name, std::string_view value) {
  if (!is_token(name)) return;
  add_trusted(name, value);
  auto* const value_end = storage_ + text_size_ - 2;
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; };
  std::replace_if(value_end - value.size(), value_end, is_control, ' ');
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

bool same_header(std::string_view a, std::string_view b) {
  const auto folded = [](char c) { return c == '_' ? '-' : ascii_lower(c); };
  return std::ranges::equal(a, b, {}, folded, folded);
}

bool may_pass_for(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, loosely_folded, loosely_folded);
}

std::string loose_header_name(std::string_view name) {
  std::string folded{name};
  std::ranges::transform(folded, folded.begin(), loosely_folded);
  return folded;
}

bool is_forwarded_header(std::string_view name) {
  if (ascii_lower(name.front()) != 'x') return equal_ignoring_case(name, "Forwarded");
  constexpr std::string_view prefix = "X-Forwarded-";
  return same_header(name.substr(0, prefix.size()), prefix) || same_header(name, "X-Real-Ip");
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
  static constexpr auto names = std::to_array<std::string_view>(
      {"Connection", "Content-Length", "Expect", "Keep-Alive", "Proxy-Authenticate",
       "Proxy-Authorization", "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade"});
  // Few other names have both the length and the first letter of one of these.
  static constexpr auto initials_by_length = [] {
    std::array<std::uint32_t, 32> initials{};
    for (const auto one : names) initials[one.size()] |= 1U << (one[0] & 31);
    return initials;
  }();
  if (name.empty() || ((initials_by_length[name.size() % 32] >> (name[0] & 31)) & 1U) == 0) {
    return false;
  }
  return std::ranges::any_of(names, [name](auto one) { return equal_ignoring_case(name, one); });
}

bool is_digest_header(std::string_view name) {
  constexpr std::array names{"Content-MD5", "Content-Digest", "Digest", "Repr-Digest"};
  return std::ranges::any_of(names, [name](auto one) { return equal_ignoring_case(name, one); });
}

}  // namespace eddy
