#include <algorithm>
#include <array>

#include <boost/crc.hpp>
#include <libdeflate.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <xxhash.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/encoding/big_endian.hpp"

namespace eddy::bloblang {
namespace {

struct polynomial {
  std::string_view name;
  std::uint32_t (*checksum)(std::string_view);
};

template <std::uint32_t Divisor>
std::uint32_t crc32(std::string_view data) {
  return boost::crc<32, Divisor, 0xffffffff, 0xffffffff, true, true>(data.data(), data.size());
}

constexpr std::array<polynomial, 3> polynomials = {{
    {"IEEE", [](std::string_view data) { return libdeflate_crc32(0, data.data(), data.size()); }},
    {"Castagnoli", crc32<0x1edc6f41>},
    {"Koopman", crc32<0x741b8cd7>},
}};

enum argument_index : std::uint8_t { algorithm_index, key_index, polynomial_index };

struct algorithm {
  std::string_view name;
  outcome (*hash)(const call&);
  /// OpenSSL's name for the digest, or null if OpenSSL does not compute it.
  const char* digest_name = nullptr;
};

struct hasher {
  algorithm chosen;
  /// Fetched once: OpenSSL would otherwise look it up, under a lock, for each hash.
  std::shared_ptr<EVP_MD> digest;
};

using digest_buffer = std::array<unsigned char, EVP_MAX_MD_SIZE>;

outcome digest_result(const call& c, const digest_buffer& buffer, unsigned size) {
  if (size == 0) return c.fail("OpenSSL could not compute the hash");
  return value::bytes({reinterpret_cast<const char*>(buffer.data()), size});
}

outcome plain_digest(const call& c) {
  digest_buffer buffer{};
  unsigned size = 0;
  EVP_Digest(c.text().data(), c.text().size(), buffer.data(), &size,
             c.prepared<hasher>(algorithm_index).digest.get(), nullptr);
  return digest_result(c, buffer, size);
}

outcome keyed_digest(const call& c) {
  const auto key = c.text(key_index);
  digest_buffer buffer{};
  unsigned size = 0;
  HMAC(c.prepared<hasher>(algorithm_index).digest.get(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(c.text().data()), c.text().size(), buffer.data(),
       &size);
  return digest_result(c, buffer, size);
}

outcome checksum(const call& c) {
  const auto sum = c.prepared<polynomial>(polynomial_index).checksum(c.text());
  return value::bytes(to_big_endian32(sum));
}

// Bento gives these two as decimal digits.
outcome xxhash64(const call& c) {
  return value::bytes(std::to_string(XXH64(c.text().data(), c.text().size(), 0)));
}

outcome fnv32(const call& c) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : c.text()) hash = (hash * 16777619) ^ byte;
  return value::bytes(std::to_string(hash));
}

constexpr std::array<algorithm, 10> algorithms = {{
    {"md5", plain_digest, "MD5"},
    {"sha1", plain_digest, "SHA1"},
    {"sha256", plain_digest, "SHA256"},
    {"sha512", plain_digest, "SHA512"},
    {"hmac_sha1", keyed_digest, "SHA1"},
    {"hmac_sha256", keyed_digest, "SHA256"},
    {"hmac_sha512", keyed_digest, "SHA512"},
    {"crc32", checksum},
    {"xxhash64", xxhash64},
    {"fnv32", fnv32},
}};

fallible<prepared_ptr> prepare_hasher(const value& name) {
  std::string spelling{name.text()};
  std::ranges::replace(spelling, '-', '_');
  const auto found = choose(algorithms, spelling);
  if (!found) return refusal(found.error());
  auto made = std::make_shared<hasher>(*found);
  if (found->digest_name != nullptr) {
    made->digest = {EVP_MD_fetch(nullptr, found->digest_name, nullptr), EVP_MD_free};
    if (!made->digest) return refusal("this system's OpenSSL does not offer it");
  }
  return made;
}

fallible<prepared_ptr> prepare_polynomial(const value& name) {
  return choose(polynomials, name).map([](const polynomial& found) -> prepared_ptr {
    return std::make_shared<polynomial>(found);
  });
}

fallible<void> check_key(const call& c) {
  if (c.prepared<hasher>(algorithm_index).chosen.hash == keyed_digest &&
      c.text(key_index).empty()) {
    return refusal("an HMAC needs a key");
  }
  return {};
}

}  // namespace

void add_hashes(library& to) {
  to.topic("Encoding");
  to.method("hash", type::text,
            "The bytes of `md5`, `sha1`, `sha256`, `sha512`, `hmac_sha1`, `hmac_sha256`, "
            "`hmac_sha512`, `crc32`, `xxhash64` or `fnv32`.")
      .takes({.name = "algorithm", .accepts = type::text, .prepare = prepare_hasher})
      .takes({.name = "key", .accepts = type::text, .optional = true})
      .takes({.name = "polynomial",
              .accepts = type::text,
              .fallback = "IEEE",
              .prepare = prepare_polynomial})
      .checks(check_key)
      .runs([](call& c) { return c.prepared<hasher>(algorithm_index).chosen.hash(c); });
}

}  // namespace eddy::bloblang
