#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct evp_mac_ctx_st;

namespace eddy::crypto {

enum class hash : std::uint8_t { sha1, sha256, sha384, sha512 };

/// As OpenSSL spells it.
const char* name_of(hash function);

/// Takes a time that depends on the lengths alone.
bool equal_in_constant_time(std::string_view a, std::string_view b);

/// Stands for a secret, so that comparing it reveals neither its content nor its length.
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

  /// The raw signature of `pieces`, joined.
  std::string sign(std::initializer_list<std::string_view> pieces) const;

 private:
  std::shared_ptr<const evp_mac_ctx_st> keyed_;
};

/// `count` bytes that nobody can guess, as hexadecimal digits.
std::string random_hex(std::size_t count);

/// Text as OpenSSL takes it.
inline const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* octets_for_writing(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace eddy::crypto
