#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/value/value.hpp"

namespace eddy::crypto {

/// Remembers the claims of tokens whose signature was right, since a caller sends one token many
/// times and a public key is slow to check it. Not thread-safe.
///
/// When the recent tokens fill half of the room, the older half is forgotten.
class verified_tokens {
 public:
  explicit verified_tokens(std::size_t max_bytes) : max_bytes_{max_bytes} {}

  /// Returns null unless `add` was given this token with the same `key`.
  const value* find(std::uint64_t key, std::string_view token);
  void add(std::uint64_t key, std::string_view token, value claims);

 private:
  struct entry {
    std::uint64_t key;
    value claims;
  };
  struct token_hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view token) const;
  };
  using table = std::unordered_multimap<std::string, entry, token_hash, std::equal_to<>>;

  const value& keep(std::string_view token, entry verified);

  std::size_t max_bytes_;
  std::size_t recent_bytes_ = 0;
  table recent_;
  table older_;
};

}  // namespace eddy::crypto
