#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct evp_mac_ctx_st;

/// Hashes, HMAC and random bytes, over OpenSSL.
namespace eddy::crypto {

enum class hash : std::uint8_t { sha1, sha256, sha384, sha512 };

/// Returns OpenSSL's name for the hash function.
const char* name_of(hash function);

/// Compares in a time that depends only on the lengths.
bool equal_in_constant_time(std::string_view a, std::string_view b);

/// The hash of a secret. Comparing fingerprints leaks neither the content nor the length through
/// timing.
class fingerprint {
 public:
  explicit fingerprint(std::string_view secret);

  bool operator==(const fingerprint& other) const;

  /// The secret's SHA-256.
  std::string_view bytes() const { return {digest_.data(), digest_.size()}; }

 private:
  std::array<char, 32> digest_{};
};

/// An HMAC key, set up once. Any thread may sign with it.
class mac_key {
 public:
  mac_key(hash function, std::string_view secret);

  /// Returns the raw HMAC of the concatenated `pieces`.
  std::string sign(std::initializer_list<std::string_view> pieces) const;

 private:
  std::shared_ptr<const evp_mac_ctx_st> keyed_;
};

/// Returns `count` cryptographically random bytes, as hex digits.
std::string random_hex(std::size_t count);

/// Casts text to the pointer type that OpenSSL takes.
inline const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* octets_for_writing(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace eddy::crypto
