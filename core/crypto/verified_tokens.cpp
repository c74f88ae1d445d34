#include "core/crypto/verified_tokens.hpp"

#include <random>
#include <utility>

#include <xxhash.h>

namespace eddy::crypto {

// With a seed that no caller knows, the time of a lookup says nothing about the stored tokens.
std::size_t verified_tokens::token_hash::operator()(std::string_view token) const {
  static const std::uint64_t seed = std::random_device{}();
  return XXH3_64bits_withSeed(token.data(), token.size(), seed);
}

const value* verified_tokens::find(std::uint64_t key, std::string_view token) {
  const auto find_in = [&](const table& tokens) -> const entry* {
    for (auto [next, end] = tokens.equal_range(token); next != end; ++next) {
      if (next->second.key == key) return &next->second;
    }
    return nullptr;
  };
  if (const auto* known = find_in(recent_)) return &known->claims;
  const auto* old = find_in(older_);
  return old != nullptr ? &keep(token, *old) : nullptr;
}

void verified_tokens::add(std::uint64_t key, std::string_view token, value claims) {
  keep(token, {key, std::move(claims)});
}

const value& verified_tokens::keep(std::string_view token, entry verified) {
  // Parsed claims take a few times the room of their text.
  const auto bytes = token.size() + (4 * verified.claims.weight());
  if (recent_bytes_ + bytes > max_bytes_ / 2) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += bytes;
  return recent_.emplace(token, std::move(verified))->second.claims;
}

}  // namespace eddy::crypto
