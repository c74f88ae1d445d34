// The input is a token's header, a NUL and its claims. It is also tried as a token or a key set.
#include "core/crypto/jwt.hpp"

#include "core/crypto/hashing.hpp"
#include "core/crypto/jwk.hpp"
#include "core/encoding/base64.hpp"
#include "core/value/json.hpp"
#include "core/value/member_of.hpp"
#include "fuzz.hpp"

namespace eddy::fuzz {

void try_input(std::string_view input) {
  constexpr std::string_view secret = "the signer's secret";
  static const crypto::mac_key signer{crypto::hash::sha256, secret};
  static const auto key = crypto::jwt_key::with_secret(secret, "HS256");
  static const auto other_key = crypto::jwt_key::with_secret("another secret");
  const crypto::jwt_expectations expected{.issuer = "i", .audience = "a", .require_exp = true};
  require(!key.verify(input), "a token that nobody signed is refused");

  const auto [header, claims] = split_at_nul(input);
  const auto content = base64_encode_for_url(header) + '.' + base64_encode_for_url(claims);
  const auto token = content + '.' + base64_encode_for_url(signer.sign({content}));
  require(!other_key.verify(token), "another key refuses the token");
  if (const auto accepted = key.verify(token, expected)) {
    require(crypto::looks_like_jwt(token), "a valid token is recognised as a credential");
    require(member_of(*accepted, "iss").text() == "i", "an accepted token names the issuer");
    require(member_of(*accepted, "exp").is_number(), "an accepted token expires");
  }

  constexpr std::size_t max_depth = 16;
  if (const auto keys = json::parse(header, max_depth).and_then(crypto::jwk_set::from_json)) {
    require(!keys->verify(token, crypto::key_id_of(token), {}), "a key set accepts no HMAC");
  }
}

}  // namespace eddy::fuzz
