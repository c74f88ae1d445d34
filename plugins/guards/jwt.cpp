#include "plugins/guards/jwt.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "core/base64.hpp"
#include "core/json.hpp"
#include "plugins/guards/crypto.hpp"

namespace eddy::guards {
namespace {

using algorithm = jwt_verifier::algorithm;
using public_key = std::shared_ptr<EVP_PKEY>;

template <class T, auto free>
using owned = std::unique_ptr<T, std::integral_constant<decltype(free), free>>;

/// The three sizes that each family of algorithms comes in (RFC 7518, 3.1).
struct strength {
  const char* suffix;
  hash function;
  std::string_view curve;
};
constexpr std::array strengths{strength{"256", hash::sha256, "prime256v1"},
                               strength{"384", hash::sha384, "secp384r1"},
                               strength{"512", hash::sha512, "secp521r1"}};

auto invalid(std::string why) { return fail(fault::invalid, std::move(why)); }

public_key read_public_key(std::string_view pem) {
  const auto source = [pem] {
    return owned<BIO, BIO_free>{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  };
  // Without this, OpenSSL would ask the terminal for the password of an encrypted key.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  auto* key = PEM_read_bio_PUBKEY(source().get(), nullptr, no_password, nullptr);
  if (key == nullptr) {
    const owned<X509, X509_free> certificate{
        PEM_read_bio_X509(source().get(), nullptr, no_password, nullptr)};
    if (certificate) key = X509_get_pubkey(certificate.get());
  }
  ERR_clear_error();
  return {key, EVP_PKEY_free};
}

/// `digest` is null for EdDSA, which brings its own.
bool signed_by(EVP_PKEY& key, const char* digest, std::string_view content,
               std::string_view signature, bool pss = false) {
  const owned<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
  EVP_PKEY_CTX* options = nullptr;
  bool valid = context && EVP_DigestVerifyInit_ex(context.get(), &options, digest, nullptr, nullptr,
                                                  &key, nullptr) == 1;
  if (valid && pss) {
    valid = EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0 &&
            EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) > 0;
  }
  valid = valid && EVP_DigestVerify(context.get(), octets(signature), signature.size(),
                                    octets(content), content.size()) == 1;
  // TLS connections on this thread would take what is left in the queue for their own failure.
  if (!valid) ERR_clear_error();
  return valid;
}

/// A token has ECDSA's two numbers side by side, and OpenSSL wants them in DER. Empty on failure.
std::string ecdsa_as_der(std::string_view signature) {
  const auto half = static_cast<int>(signature.size() / 2);
  owned<BIGNUM, BN_free> r{BN_bin2bn(octets(signature), half, nullptr)};
  owned<BIGNUM, BN_free> s{BN_bin2bn(octets(signature) + half, half, nullptr)};
  const owned<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
  if (!r || !s || !pair) return {};
  ECDSA_SIG_set0(pair.get(), r.release(), s.release());
  std::string der(static_cast<std::size_t>(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0)), '\0');
  auto* out = reinterpret_cast<unsigned char*>(der.data());
  if (!der.empty()) i2d_ECDSA_SIG(pair.get(), &out);
  return der;
}

result<std::vector<algorithm>> rsa_algorithms(const public_key& key) {
  if (EVP_PKEY_get_bits(key.get()) < 2048) return invalid("an RSA key needs at least 2048 bits");
  std::vector<algorithm> all;
  for (const bool pss : {false, true}) {
    for (const auto& size : strengths) {
      all.push_back({std::string{pss ? "PS" : "RS"} + size.suffix,
                     [key, digest = name_of(size.function), pss](auto content, auto signature) {
                       return signed_by(*key, digest, content, signature, pss);
                     }});
    }
  }
  return all;
}

result<std::vector<algorithm>> ecdsa_algorithms(const public_key& key) {
  std::array<char, 64> curve{};
  EVP_PKEY_get_group_name(key.get(), curve.data(), curve.size(), nullptr);
  const auto size = std::ranges::find(strengths, std::string_view{curve.data()}, &strength::curve);
  if (size == strengths.end()) return invalid("an EC key must be on P-256, P-384 or P-521");
  const auto length = 2 * static_cast<std::size_t>((EVP_PKEY_get_bits(key.get()) + 7) / 8);
  const auto verifies = [key, digest = name_of(size->function), length](auto content,
                                                                        auto signature) {
    return signature.size() == length && signed_by(*key, digest, content, ecdsa_as_der(signature));
  };
  return std::vector<algorithm>{{std::string{"ES"} + size->suffix, verifies}};
}

result<std::vector<algorithm>> algorithms_of(const public_key& key) {
  const auto is = [&](const char* kind) { return EVP_PKEY_is_a(key.get(), kind) == 1; };
  if (is("RSA")) return rsa_algorithms(key);
  if (is("EC")) return ecdsa_algorithms(key);
  if (!is("ED25519") && !is("ED448")) return invalid("expected an RSA, EC, Ed25519 or Ed448 key");
  const auto verifies = [key](auto content, auto signature) {
    return signed_by(*key, nullptr, content, signature);
  };
  return std::vector<algorithm>{{"EdDSA", verifies}};
}

/// Takes only the one right spelling, so that a token on a deny list cannot be written another way.
std::optional<std::string> decode_signature(std::string_view text) {
  auto bytes = base64_decode(text);
  if (!bytes) return std::nullopt;
  auto canonical = base64_encode(*bytes);
  std::erase(canonical, '=');
  std::ranges::replace(canonical, '+', '-');
  std::ranges::replace(canonical, '/', '_');
  return canonical == text ? bytes : std::nullopt;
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

}  // namespace

jwt_verifier jwt_verifier::with_secret(std::string_view secret, expectations expected) {
  std::vector<algorithm> all;
  all.reserve(strengths.size());
  for (const auto& size : strengths) {
    all.push_back({std::string{"HS"} + size.suffix,
                   [key = mac_key{size.function, secret}](auto content, auto signature) {
                     return equal_in_constant_time(key.sign({content}), signature);
                   }});
  }
  return {std::move(all), std::move(expected)};
}

result<jwt_verifier> jwt_verifier::with_public_key(std::string_view pem, expectations expected) {
  const auto key = read_public_key(pem);
  if (!key) return invalid("expected a public key or a certificate, as PEM");
  auto all = algorithms_of(key);
  if (!all) return fail(std::move(all.error()));
  return jwt_verifier{std::move(*all), std::move(expected)};
}

result<value> jwt_verifier::verify(std::string_view token) const {
  const auto malformed = [] { return invalid("the token is not a signed JWT"); };
  if (std::ranges::count(token, '.') != 2) return malformed();
  const auto content = token.substr(0, token.rfind('.'));
  const auto header = decode_object(content.substr(0, content.find('.')));
  const auto signature = decode_signature(token.substr(content.size() + 1));
  if (!header || !signature) return malformed();
  if (header->find("crit") != nullptr) return invalid("the token needs an unknown extension");

  const auto chosen = std::ranges::find_if(
      algorithms_, [named = header->find("alg")](auto& one) { return is_string(named, one.name); });
  if (chosen == algorithms_.end()) return invalid("the token's algorithm does not suit the key");
  if (!chosen->verifies(content, *signature)) return invalid("the token's signature is wrong");

  auto claims = decode_object(content.substr(content.find('.') + 1));
  if (!claims) return malformed();
  if (auto checked = check_claims(*claims); !checked) return fail(std::move(checked.error()));
  return std::move(*claims);
}

result<void> jwt_verifier::check_claims(const value& claims) const {
  using seconds = std::chrono::duration<double>;
  const auto now = seconds{std::chrono::system_clock::now().time_since_epoch()}.count();
  const auto leeway = seconds{expected_.leeway}.count();
  if (const auto* claim = claims.find("exp")) {
    const auto end = claim->to_double();
    if (!end) return invalid("the token's exp is not a number");
    if (now - leeway >= *end) return invalid("the token has expired");
  }
  if (const auto* claim = claims.find("nbf")) {
    const auto start = claim->to_double();
    if (!start) return invalid("the token's nbf is not a number");
    if (now + leeway < *start) return invalid("the token is not valid yet");
  }
  if (!expected_.issuer.empty() && !is_string(claims.find("iss"), expected_.issuer)) {
    return invalid("the token is from another issuer");
  }
  if (!expected_.audience.empty() && !names_audience(claims.find("aud"), expected_.audience)) {
    return invalid("the token is for another audience");
  }
  return {};
}

}  // namespace eddy::guards
