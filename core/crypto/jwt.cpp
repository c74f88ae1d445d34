#include "core/crypto/jwt.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "core/base/lazy.hpp"
#include "core/base/text.hpp"
#include "core/crypto/hashing.hpp"
#include "core/crypto/owned.hpp"
#include "core/crypto/verified_tokens.hpp"
#include "core/encoding/base64.hpp"
#include "core/value/json.hpp"

namespace eddy::crypto {
namespace {

using algorithm = jwt_key::algorithm;
using key_ref = std::shared_ptr<EVP_PKEY>;

/// The three sizes that each family of algorithms comes in (RFC 7518, 3.1).
struct key_size {
  const char* suffix;
  hash function;
  std::string_view curve;
};
constexpr std::array key_sizes{key_size{"256", hash::sha256, "prime256v1"},
                               key_size{"384", hash::sha384, "secp384r1"},
                               key_size{"512", hash::sha512, "secp521r1"}};

auto invalid(std::string why) { return fail(fault::invalid, std::move(why)); }

owned<BIO, BIO_free> reader_of(std::string_view pem) {
  return owned<BIO, BIO_free>{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
}

/// Without this, OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

struct pem_key {
  key_ref key;
  /// Null for a bare key.
  owned<X509, X509_free> certificate;
};

pem_key read_public_key(std::string_view pem) {
  owned<X509, X509_free> certificate{
      PEM_read_bio_X509(reader_of(pem).get(), nullptr, no_password, nullptr)};
  auto* key = certificate
                  ? X509_get_pubkey(certificate.get())
                  : PEM_read_bio_PUBKEY(reader_of(pem).get(), nullptr, no_password, nullptr);
  ERR_clear_error();
  return {{key, EVP_PKEY_free}, std::move(certificate)};
}

bool issued(const pem_key& issuer, const pem_key& subject) {
  const bool signed_it = issuer.certificate && subject.certificate &&
                         EVP_PKEY_eq(issuer.key.get(), subject.key.get()) != 1 &&
                         X509_verify(subject.certificate.get(), issuer.key.get()) == 1;
  ERR_clear_error();
  return signed_it;
}

/// Returns the keys in `pem`, or none if any is damaged. It leaves out the CA certificates of a
/// chain, which vouch for a key but do not sign tokens.
std::vector<key_ref> read_public_keys(std::string_view pem) {
  constexpr std::string_view begin = "-----BEGIN ";
  std::vector<pem_key> all;
  take_front(pem, pem.find(begin));
  while (!pem.empty()) {
    const auto block = take_front(pem, pem.find(begin, 1));
    const auto label = block.substr(0, block.find("-----", begin.size()));
    if (!label.ends_with("PUBLIC KEY") && !label.ends_with("CERTIFICATE")) continue;
    if (!all.emplace_back(read_public_key(block)).key) return {};
  }
  std::vector<key_ref> keys;
  for (const auto& one : all) {
    if (std::ranges::none_of(all, [&](const auto& other) { return issued(one, other); })) {
      keys.push_back(one.key);
    }
  }
  return keys;
}

key_ref read_private_key(std::string_view pem) {
  auto* key = PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr);
  ERR_clear_error();
  return {key, EVP_PKEY_free};
}

/// Signs and verifies with an asymmetric key, in OpenSSL's signature format.
struct signer {
  key_ref key;
  /// Null for EdDSA, which has a built-in digest.
  const char* digest = nullptr;
  bool pss = false;

  bool start(EVP_MD_CTX* context, decltype(EVP_DigestSignInit_ex)* init) const {
    EVP_PKEY_CTX* options = nullptr;
    return context != nullptr &&
           init(context, &options, digest, nullptr, nullptr, key.get(), nullptr) == 1 &&
           (!pss || (EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0 &&
                     EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) > 0));
  }

  bool verifies(std::string_view content, std::string_view signature) const {
    const owned<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
    const bool valid = start(context.get(), EVP_DigestVerifyInit_ex) &&
                       EVP_DigestVerify(context.get(), octets(signature), signature.size(),
                                        octets(content), content.size()) == 1;
    // TLS connections on this thread would mistake errors left in OpenSSL's queue for their own.
    if (!valid) ERR_clear_error();
    return valid;
  }

  std::string sign(std::string_view content) const {
    const owned<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
    auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key.get()));
    std::string signature(size, '\0');
    if (!start(context.get(), EVP_DigestSignInit_ex) ||
        EVP_DigestSign(context.get(), octets_for_writing(signature), &size, octets(content),
                       content.size()) != 1) {
      ERR_clear_error();
      throw std::runtime_error{"OpenSSL could not sign with this key"};
    }
    signature.resize(size);
    return signature;
  }

  algorithm named(std::string name) const {
    return {std::move(name), std::bind_front(&signer::sign, *this),
            std::bind_front(&signer::verifies, *this)};
  }
};

/// Converts an ECDSA signature from a token's format, two numbers side by side, to the DER that
/// OpenSSL takes. Returns an empty string on failure.
std::string ecdsa_as_der(std::string_view signature) {
  const auto half = static_cast<int>(signature.size() / 2);
  owned<BIGNUM, BN_free> r{BN_bin2bn(octets(signature), half, nullptr)};
  owned<BIGNUM, BN_free> s{BN_bin2bn(octets(signature) + half, half, nullptr)};
  const owned<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
  if (!r || !s || !pair) return {};
  ECDSA_SIG_set0(pair.get(), r.release(), s.release());
  std::string der(static_cast<std::size_t>(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0)), '\0');
  auto* out = octets_for_writing(der);
  if (!der.empty()) i2d_ECDSA_SIG(pair.get(), &out);
  return der;
}

std::string ecdsa_from_der(std::string_view der, std::size_t length) {
  const auto* in = octets(der);
  const owned<ECDSA_SIG, ECDSA_SIG_free> pair{d2i_ECDSA_SIG(nullptr, &in, std::ssize(der))};
  if (!pair) throw std::runtime_error{"OpenSSL could not read its own signature"};
  std::string signature(length, '\0');
  const auto half = static_cast<int>(length / 2);
  BN_bn2binpad(ECDSA_SIG_get0_r(pair.get()), octets_for_writing(signature), half);
  BN_bn2binpad(ECDSA_SIG_get0_s(pair.get()), octets_for_writing(signature) + half, half);
  return signature;
}

result<std::vector<algorithm>> rsa_algorithms(const key_ref& key) {
  if (EVP_PKEY_get_bits(key.get()) < 2048) return invalid("an RSA key needs at least 2048 bits");
  std::vector<algorithm> all;
  for (const bool pss : {false, true}) {
    for (const auto& size : key_sizes) {
      const signer rsa{key, name_of(size.function), pss};
      all.push_back(rsa.named(std::string{pss ? "PS" : "RS"} + size.suffix));
    }
  }
  return all;
}

result<std::vector<algorithm>> ecdsa_algorithms(const key_ref& key) {
  std::array<char, 64> curve{};
  EVP_PKEY_get_group_name(key.get(), curve.data(), curve.size(), nullptr);
  const auto size = std::ranges::find(key_sizes, std::string_view{curve.data()}, &key_size::curve);
  if (size == key_sizes.end()) return invalid("an EC key must be on P-256, P-384 or P-521");
  const auto length = 2 * static_cast<std::size_t>((EVP_PKEY_get_bits(key.get()) + 7) / 8);
  const signer ecdsa{key, name_of(size->function)};
  const auto sign = [=](std::string_view content) {
    return ecdsa_from_der(ecdsa.sign(content), length);
  };
  const auto verifies = [=](std::string_view content, std::string_view signature) {
    return signature.size() == length && ecdsa.verifies(content, ecdsa_as_der(signature));
  };
  return std::vector<algorithm>{{std::string{"ES"} + size->suffix, sign, verifies}};
}

result<std::vector<algorithm>> algorithms_of(const key_ref& key) {
  const auto is = [&](const char* kind) { return EVP_PKEY_is_a(key.get(), kind) == 1; };
  if (is("RSA")) return rsa_algorithms(key);
  if (is("EC")) return ecdsa_algorithms(key);
  if (!is("ED25519") && !is("ED448")) return invalid("expected an RSA, EC, Ed25519 or Ed448 key");
  return std::vector{signer{key}.named("EdDSA")};
}

/// Accepts only canonical base64url, so that a token on a deny list cannot get past it by being
/// encoded another way.
std::optional<std::string> decode_signature(std::string_view text) {
  auto bytes = base64_decode(text);
  return bytes && base64_encode_for_url(*bytes) == text ? bytes : std::nullopt;
}

std::optional<value> decode_object(std::string_view text) {
  constexpr std::size_t max_depth = 32;
  const auto bytes = base64_decode(text);
  if (!bytes) return std::nullopt;
  auto parsed = json::parse(*bytes, max_depth);
  if (!parsed || !parsed->is_object()) return std::nullopt;
  return std::move(*parsed);
}

bool is_string(const value* claim, std::string_view text) {
  return claim != nullptr && claim->is_string() && claim->text() == text;
}

bool names_audience(const value* claim, std::string_view audience) {
  if (claim == nullptr || !claim->is_array()) return is_string(claim, audience);
  return std::ranges::any_of(claim->items(), [&](auto& one) { return is_string(&one, audience); });
}

result<void> check_claims(const value& claims, const jwt_expectations& expected) {
  using seconds = std::chrono::duration<double>;
  const auto now = seconds{std::chrono::system_clock::now().time_since_epoch()}.count();
  const auto leeway = seconds{expected.leeway}.count();
  if (const auto* claim = claims.find("exp")) {
    const auto end = claim->to_double();
    if (!end) return invalid("the token's exp is not a number");
    if (now - leeway >= *end) return invalid("the token has expired");
  } else if (expected.require_exp) {
    return invalid("the token has no exp, so it would never expire");
  }
  if (const auto* claim = claims.find("nbf")) {
    const auto start = claim->to_double();
    if (!start) return invalid("the token's nbf is not a number");
    if (now + leeway < *start) return invalid("the token is not valid yet");
  }
  if (!expected.issuer.empty() && !is_string(claims.find("iss"), expected.issuer)) {
    return invalid("the token is from another issuer");
  }
  if (!expected.audience.empty() && !names_audience(claims.find("aud"), expected.audience)) {
    return invalid("the token is for another audience");
  }
  return {};
}

/// OpenSSL's state takes a kilobyte for each hash, and most secrets are only used with one.
class lazy_mac_key {
 public:
  lazy_mac_key(hash function, std::string_view secret) : function_{function}, secret_{secret} {}

  std::string sign(std::string_view content) const {
    return key_.get([this] { return mac_key{function_, secret_}; }).sign({content});
  }

 private:
  hash function_;
  std::string secret_;
  lazy<mac_key> key_;
};

}  // namespace

std::string key_id_of(std::string_view token) {
  const auto header = decode_object(token.substr(0, token.find('.')));
  const auto* id = header ? header->find("kid") : nullptr;
  return std::string{id != nullptr ? id->text() : ""};
}

bool looks_like_jwt(std::string_view text) {
  if (std::ranges::count(text, '.') != 2) return false;
  const auto header = decode_object(text.substr(0, text.find('.')));
  return header && header->find("alg") != nullptr;
}

jwt_key::jwt_key(std::vector<algorithm> algorithms) : algorithms_{std::move(algorithms)} {
  static std::atomic<std::uint64_t> last_serial = 0;
  serial_ = ++last_serial;
}

jwt_key jwt_key::with_secret(std::string_view secret, std::string_view only) {
  std::vector<algorithm> all;
  for (const auto& size : key_sizes) {
    auto name = std::string{"HS"} + size.suffix;
    if (!only.empty() && name != only) continue;
    const auto key = std::make_shared<const lazy_mac_key>(size.function, secret);
    all.push_back({std::move(name), [key](std::string_view content) { return key->sign(content); },
                   [key](std::string_view content, std::string_view signature) {
                     return equal_in_constant_time(key->sign(content), signature);
                   }});
  }
  return jwt_key{std::move(all)};
}

result<jwt_key> jwt_key::with_public_key(std::string_view pem, std::string_view only) {
  std::vector<algorithm> all;
  for (const auto& key : read_public_keys(pem)) {
    auto own = algorithms_of(key);
    if (!own) return fail(std::move(own.error()));
    std::ranges::move(*own, std::back_inserter(all));
  }
  if (all.empty()) return invalid("expected a public key or a certificate, as PEM");
  return narrowed(std::move(all), only);
}

result<jwt_key> jwt_key::with_private_key(std::string_view pem, std::string_view only) {
  const auto key = read_private_key(pem);
  if (!key) return invalid("expected a private key without a password, as PEM");
  return narrowed(algorithms_of(key), only);
}

result<jwt_key> jwt_key::narrowed(result<std::vector<algorithm>> all, std::string_view only) {
  if (!all) return fail(std::move(all.error()));
  if (only.empty()) return jwt_key{std::move(*all)};
  const auto first = all->front().name;
  std::erase_if(*all, [only](const algorithm& one) { return one.name != only; });
  if (!all->empty()) return jwt_key{std::move(*all)};
  return invalid("this is a key for " + first + ", not for " + std::string{only});
}

std::string jwt_key::sign(const value& claims, const value& more_headers) const {
  const auto& chosen = algorithms_.at(0);
  auto header = more_headers.is_object() ? more_headers : value{value::object{}};
  header.set("alg", chosen.name);
  if (header.find("typ") == nullptr) header.set("typ", "JWT");
  const auto content = base64_encode_for_url(json::write(header)) + '.' +
                       base64_encode_for_url(json::write(claims, {.escape_html = true}));
  return content + '.' + base64_encode_for_url(chosen.sign(content));
}

result<value> jwt_key::verify(std::string_view token, const jwt_expectations& expected) const {
  thread_local verified_tokens verified{std::size_t{8} << 20U};
  const auto* known = verified.find(serial_, token);
  auto claims = known != nullptr ? *known : signed_claims(token);
  if (!claims) return claims;
  if (auto checked = check_claims(*claims, expected); !checked) {
    return fail(std::move(checked.error()));
  }
  if (known == nullptr) verified.add(serial_, token, *claims);
  return claims;
}

result<value> jwt_key::signed_claims(std::string_view token) const {
  const auto malformed = [] { return invalid("the token is not a signed JWT"); };
  if (std::ranges::count(token, '.') != 2) return malformed();
  const auto content = token.substr(0, token.rfind('.'));
  const auto header = decode_object(content.substr(0, content.find('.')));
  const auto signature = decode_signature(token.substr(content.size() + 1));
  if (!header || !signature) return malformed();
  if (header->find("crit") != nullptr) return invalid("the token needs an unknown extension");

  const auto is_named = [named = header->find("alg")](auto& one) {
    return is_string(named, one.name);
  };
  const auto verifies = [&](auto& one) {
    return is_named(one) && one.verifies(content, *signature);
  };
  if (std::ranges::none_of(algorithms_, is_named)) {
    return invalid(wrong_jwt_algorithm);
  }
  if (std::ranges::none_of(algorithms_, verifies)) return invalid(wrong_jwt_signature);

  auto claims = decode_object(content.substr(content.find('.') + 1));
  if (!claims) return malformed();
  return std::move(*claims);
}

}  // namespace eddy::crypto
