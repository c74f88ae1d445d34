#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/time.hpp"
#include "core/value.hpp"

namespace eddy::guards {

/// Checks JSON Web Tokens (RFC 7519) against one key. Any thread may use it.
///
/// The kind of key fixes the algorithms. A token only picks among them, so it can neither go
/// unsigned nor pass a public key off as a shared secret.
class jwt_verifier {
 public:
  /// What a token must claim. An empty issuer or audience is not checked.
  struct expectations {
    std::string issuer;
    std::string audience;
    duration leeway{};
  };

  struct algorithm {
    std::string name;
    std::function<bool(std::string_view content, std::string_view signature)> verifies;
  };

  static jwt_verifier with_secret(std::string_view secret, expectations expected);
  /// `pem` is a public key, or a certificate that holds one.
  static result<jwt_verifier> with_public_key(std::string_view pem, expectations expected);

  /// The claims of a token that is valid now. An error quotes nothing from the token.
  result<value> verify(std::string_view token) const;

 private:
  jwt_verifier(std::vector<algorithm> algorithms, expectations expected)
      : algorithms_{std::move(algorithms)}, expected_{std::move(expected)} {}

  result<void> check_claims(const value& claims) const;

  std::vector<algorithm> algorithms_;
  expectations expected_;
};

}  // namespace eddy::guards
