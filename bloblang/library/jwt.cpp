#include "core/crypto/jwt.hpp"

#include <array>
#include <utility>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

using crypto::jwt_key;

struct jwt_method {
  std::string_view name;
  std::string_view algorithm;
  /// The approximate cost, counted against `limits.max_mapping_steps`.
  std::size_t steps;
  std::string_view summary;

  constexpr bool signs() const { return name.starts_with("sign"); }
};

/// About a millisecond, which is too long for a shard.
constexpr std::size_t slow_signature = 30'000;

constexpr std::array<jwt_method, 18> jwt_methods{{
    {"sign_jwt_hs256", "HS256", 100, "A JSON Web Token of these claims, signed with a secret."},
    {"sign_jwt_hs384", "HS384", 100, "As `sign_jwt_hs256`, with SHA-384."},
    {"sign_jwt_hs512", "HS512", 100, "As `sign_jwt_hs256`, with SHA-512."},
    {"sign_jwt_rs256", "RS256", slow_signature,
     "As `sign_jwt_hs256`, with a private RSA key of at least 2048 bits, as PEM."},
    {"sign_jwt_rs384", "RS384", slow_signature, "As `sign_jwt_rs256`, with SHA-384."},
    {"sign_jwt_rs512", "RS512", slow_signature, "As `sign_jwt_rs256`, with SHA-512."},
    {"sign_jwt_es256", "ES256", 2000, "As `sign_jwt_hs256`, with a private key on P-256, as PEM."},
    {"sign_jwt_es384", "ES384", slow_signature, "As `sign_jwt_es256`, on P-384."},
    {"sign_jwt_es512", "ES512", slow_signature, "As `sign_jwt_es256`, on P-521."},
    {"parse_jwt_hs256", "HS256", 100,
     "The claims of a JSON Web Token. It fails unless the token was signed with this algorithm "
     "and secret, and is within its `exp` and `nbf`."},
    {"parse_jwt_hs384", "HS384", 100, "As `parse_jwt_hs256`, with SHA-384."},
    {"parse_jwt_hs512", "HS512", 100, "As `parse_jwt_hs256`, with SHA-512."},
    {"parse_jwt_rs256", "RS256", 2000,
     "As `parse_jwt_hs256`, with a public RSA key or its certificate, as PEM."},
    {"parse_jwt_rs384", "RS384", 2000, "As `parse_jwt_rs256`, with SHA-384."},
    {"parse_jwt_rs512", "RS512", 2000, "As `parse_jwt_rs256`, with SHA-512."},
    {"parse_jwt_es256", "ES256", 4000,
     "As `parse_jwt_hs256`, with a public key on P-256 or its certificate, as PEM."},
    {"parse_jwt_es384", "ES384", slow_signature, "As `parse_jwt_es256`, on P-384."},
    {"parse_jwt_es512", "ES512", slow_signature, "As `parse_jwt_es256`, on P-521."},
}};

result<jwt_key> read_jwt_key(const jwt_method& method, std::string_view text) {
  // An unset variable must not let anyone sign.
  if (text.empty()) return fail(fault::invalid, "it is empty");
  if (method.algorithm.starts_with("HS")) return jwt_key::with_secret(text, method.algorithm);
  return method.signs() ? jwt_key::with_private_key(text, method.algorithm)
                        : jwt_key::with_public_key(text, method.algorithm);
}

struct known_jwt_key {
  value text;
  prepared_ptr key;
};

/// Caches the last key. A key that is not constant is prepared for each message, and parsing it
/// costs more than using it.
fallible<prepared_ptr> prepare_jwt_key(const jwt_method& method, const value& text,
                                       known_jwt_key& last) {
  if (!last.key || last.text != text) {
    auto key = read_jwt_key(method, text.text());
    if (!key) return refusal(key.error().summary);
    last = {text, std::make_shared<jwt_key>(std::move(*key))};
  }
  return last.key;
}

outcome run_jwt(const jwt_method& method, const call& c) {
  if (method.steps >= slow_signature) c.run().require_worker();
  c.run().spend(method.steps);
  const auto& key = c.prepared<jwt_key>(0);
  if (method.signs()) {
    c.run().spend_throughout(c.target());
    return key.sign(c.target());
  }
  auto claims = key.verify(c.text());
  if (!claims) return c.fail(claims.error().summary);
  return std::move(*claims);
}

template <std::size_t Index>
void declare_jwt_method(library& to) {
  static constexpr const auto& method = jwt_methods[Index];
  const preparer prepare = [](const value& text) {
    thread_local known_jwt_key last;
    return prepare_jwt_key(method, text, last);
  };
  // Impure, because a token's validity depends on the time, and an ECDSA signature is random.
  to.method(method.name, method.signs() ? type::object : type::text, method.summary)
      .takes({.name = "signing_secret", .accepts = type::text, .prepare = prepare})
      .is(trait::impure, trait::self_contained)
      .runs([](call& c) { return run_jwt(method, c); });
}

}  // namespace

void add_jwt(library& to) {
  to.topic("JSON Web Tokens");
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (declare_jwt_method<Index>(to), ...);
  }(std::make_index_sequence<jwt_methods.size()>{});
}

}  // namespace eddy::bloblang
