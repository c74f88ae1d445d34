#include "core/crypto/hashing.hpp"

#include <stdexcept>
#include <vector>

#include <fmt/format.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

namespace eddy::crypto {
namespace {

// Ignoring a failure would leave a digest of zeros, which equals every other failed digest.
void ensure(bool succeeded) {
  if (!succeeded) throw std::runtime_error{"OpenSSL could not compute a digest"};
}

}  // namespace

const char* name_of(hash function) {
  constexpr std::array names{"SHA1", "SHA256", "SHA384", "SHA512"};
  return names.at(static_cast<std::size_t>(function));
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

fingerprint::fingerprint(std::string_view secret) {
  // Fetched once, because looking up the hash function costs more than running it.
  static const auto* const sha256 = EVP_MD_fetch(nullptr, name_of(hash::sha256), nullptr);
  auto* const out = reinterpret_cast<unsigned char*>(digest_.data());
  ensure(EVP_Digest(secret.data(), secret.size(), out, nullptr, sha256, nullptr) == 1);
}

bool fingerprint::operator==(const fingerprint& other) const {
  return CRYPTO_memcmp(digest_.data(), other.digest_.data(), digest_.size()) == 0;
}

mac_key::mac_key(hash function, std::string_view secret) {
  static auto* const hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  ensure(hmac != nullptr);
  const std::shared_ptr<EVP_MAC_CTX> context{EVP_MAC_CTX_new(hmac), EVP_MAC_CTX_free};
  std::string digest = name_of(function);
  const std::array settings{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_end()};
  ensure(context &&
         EVP_MAC_init(context.get(), octets(secret), secret.size(), settings.data()) == 1);
  keyed_ = context;
}

std::string mac_key::sign(std::initializer_list<std::string_view> pieces) const {
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context{
      EVP_MAC_CTX_dup(keyed_.get()), EVP_MAC_CTX_free};
  ensure(context != nullptr);
  for (const auto piece : pieces) {
    ensure(EVP_MAC_update(context.get(), octets(piece), piece.size()) == 1);
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> signature{};
  std::size_t size = 0;
  ensure(EVP_MAC_final(context.get(), signature.data(), &size, signature.size()) == 1);
  return {reinterpret_cast<const char*>(signature.data()), size};
}

std::string random_hex(std::size_t count) {
  std::vector<unsigned char> bytes(count);
  if (RAND_bytes(bytes.data(), static_cast<int>(count)) != 1) {
    throw std::runtime_error{"OpenSSL could not make random bytes"};
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace eddy::crypto
