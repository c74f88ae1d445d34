#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/value/value.hpp"

namespace eddy::crypto {

/// What a token must claim. An empty issuer or audience is not checked.
struct jwt_expectations {
  std::string issuer;
  std::string audience;
  duration leeway{};
  bool require_exp = false;
};

/// The summary of the error for a token that no key has signed.
inline constexpr const char* wrong_jwt_signature = "the token's signature is wrong";
inline constexpr const char* wrong_jwt_algorithm = "the token's algorithm does not suit the key";

/// Returns the `kid` of a token's header, which nothing has verified. Empty if there is none.
std::string key_id_of(std::string_view token);

/// Whether `text` has the form of a signed token, valid or not.
bool looks_like_jwt(std::string_view text);

/// Signs and verifies JSON Web Tokens (RFC 7519). Any thread may use it.
///
/// The kind of key fixes the allowed algorithms, and `only` narrows them to one, such as "RS256". A
/// token's `alg` only picks among them. So a token cannot choose `none`, or have a public key used
/// as an HMAC secret.
class jwt_key {
 public:
  struct algorithm {
    std::string name;
    std::function<std::string(std::string_view content)> sign;
    std::function<bool(std::string_view content, std::string_view signature)> verifies;
  };

  static jwt_key with_secret(std::string_view secret, std::string_view only = {});
  /// `pem` holds public keys or certificates, and a token may be signed by any of them. A
  /// certificate that issued another in the list is ignored. The result can verify but not sign.
  static result<jwt_key> with_public_key(std::string_view pem, std::string_view only = {});
  static result<jwt_key> with_private_key(std::string_view pem, std::string_view only = {});

  /// Returns a token signed with the key's first algorithm. `more_headers` is an object, or null.
  std::string sign(const value& claims, const value& more_headers = {}) const;

  /// Returns the claims if the token is valid now. The error quotes nothing from the token.
  result<value> verify(std::string_view token, const jwt_expectations& expected = {}) const;

 private:
  explicit jwt_key(std::vector<algorithm> algorithms);

  /// Returns the claims if the signature is right.
  result<value> signed_claims(std::string_view token) const;

  static result<jwt_key> narrowed(result<std::vector<algorithm>> all, std::string_view only);

  std::vector<algorithm> algorithms_;
  /// Only copies share it, so a key that replaces this one checks each token afresh.
  std::uint64_t serial_;
};

}  // namespace eddy::crypto
