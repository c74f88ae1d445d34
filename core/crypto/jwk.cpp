#include "core/crypto/jwk.hpp"

#include <algorithm>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include "core/crypto/hashing.hpp"
#include "core/crypto/owned.hpp"
#include "core/encoding/base64.hpp"

namespace eddy::crypto {
namespace {

using public_key = owned<EVP_PKEY, EVP_PKEY_free>;
using parameters = owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free>;

/// A token without a `kid` is tried against each key, so their number bounds its cost.
constexpr std::size_t max_keys = 100;

std::string text_at(const value& object, std::string_view name) {
  const auto* found = object.find(name);
  return std::string{found != nullptr ? found->text() : ""};
}

std::string bytes_at(const value& jwk, std::string_view name) {
  return base64_decode(text_at(jwk, name)).value_or("");
}

public_key key_from(const char* type, const parameters& given) {
  const owned<OSSL_PARAM, OSSL_PARAM_free> list{OSSL_PARAM_BLD_to_param(given.get())};
  const owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context{
      EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr)};
  EVP_PKEY* key = nullptr;
  if (list && context && EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, list.get());
  }
  return public_key{key};
}

public_key rsa_key(const value& jwk) {
  const auto number = [&](std::string_view name) {
    const auto bytes = bytes_at(jwk, name);
    return owned<BIGNUM, BN_free>{
        BN_bin2bn(octets(bytes), static_cast<int>(bytes.size()), nullptr)};
  };
  const auto modulus = number("n");
  const auto exponent = number("e");
  const parameters given{OSSL_PARAM_BLD_new()};
  // With an exponent of 1, anyone could sign.
  if (!modulus || !exponent || !given || BN_num_bits(exponent.get()) < 2) return nullptr;
  OSSL_PARAM_BLD_push_BN(given.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
  OSSL_PARAM_BLD_push_BN(given.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  return key_from("RSA", given);
}

public_key ec_key(const value& jwk) {
  const auto curve = text_at(jwk, "crv");
  const auto point = '\x04' + bytes_at(jwk, "x") + bytes_at(jwk, "y");
  const parameters given{OSSL_PARAM_BLD_new()};
  if (!given) return nullptr;
  OSSL_PARAM_BLD_push_utf8_string(given.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
  OSSL_PARAM_BLD_push_octet_string(given.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                   point.size());
  return key_from("EC", given);
}

public_key edwards_key(const value& jwk) {
  const auto point = bytes_at(jwk, "x");
  return public_key{EVP_PKEY_new_raw_public_key_ex(nullptr, text_at(jwk, "crv").c_str(), nullptr,
                                                   octets(point), point.size())};
}

/// Returns an empty string if the key is of an unknown type, or is damaged.
std::string pem_of(const value& jwk) {
  const auto type = text_at(jwk, "kty");
  public_key key;
  if (type == "RSA") key = rsa_key(jwk);
  if (type == "EC") key = ec_key(jwk);
  if (type == "OKP") key = edwards_key(jwk);
  const owned<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
  const bool written = key && out && PEM_write_bio_PUBKEY(out.get(), key.get()) == 1;
  ERR_clear_error();
  if (!written) return {};
  std::string pem(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

bool is_for_verifying(const value& jwk) {
  const auto use = text_at(jwk, "use");
  const auto* operations = jwk.find("key_ops");
  return (use.empty() || use == "sig") &&
         (operations == nullptr || std::ranges::count(operations->items(), value{"verify"}) != 0);
}

}  // namespace

result<jwk_set> jwk_set::from_json(const value& document) {
  const auto* listed = document.find("keys");
  if (listed == nullptr || !listed->is_array())
    return fail(fault::invalid, "it has no list of keys");
  jwk_set made;
  for (const auto& jwk : listed->items()) {
    if (!is_for_verifying(jwk)) continue;
    auto key = jwt_key::with_public_key(pem_of(jwk), text_at(jwk, "alg"));
    if (key) made.keys_.push_back({text_at(jwk, "kid"), std::move(*key)});
    if (made.keys_.size() > max_keys) return fail(fault::invalid, "it has over 100 keys");
  }
  return made;
}

bool jwk_set::has_key(std::string_view id) const {
  return std::ranges::any_of(keys_, [&](const entry& one) { return id.empty() || one.id == id; });
}

result<value> jwk_set::verify(std::string_view token, std::string_view id,
                              const jwt_expectations& expected) const {
  std::optional<error> failure;
  for (const auto& one : keys_) {
    if (!id.empty() && one.id != id) continue;
    auto claims = one.key.verify(token, expected);
    if (claims) return claims;
    const auto& why = claims.error().summary;
    if (!failure || (why != wrong_jwt_signature && why != wrong_jwt_algorithm)) {
      failure = std::move(claims.error());
    }
  }
  return fail(
      failure.value_or(error{fault::invalid, "the issuer has no key with the token's kid"}));
}

}  // namespace eddy::crypto
