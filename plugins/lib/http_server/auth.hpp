#pragma once

// The interface of an authentication method, and the `auth` field that configures one.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/codec.hpp"
#include "core/http/header_block.hpp"

namespace eddy::guards {

/// Why a caller failed authentication. It never quotes a credential.
struct denial {
  std::string reason;
  std::string challenge;  ///< For WWW-Authenticate.
  unsigned status = 401;
  /// Whether the caller sent a wrong secret, which may have been a guess.
  bool wrong_secret = false;
};

/// An authentication method. All shards share one instance.
class authenticator {
 public:
  virtual ~authenticator() = default;

  /// Returns the names of the headers that may carry credentials.
  virtual std::vector<std::string> credential_names() const = 0;

  /// Checks all that can be checked without the body. Returns nothing if the request passes.
  virtual std::optional<denial> check(const header_block& headers) const = 0;

  /// Returns the user to count failures against, if the request could be a guess at a secret. The
  /// name is empty if the request names no known user. Returns nothing if the secret is too long to
  /// guess, so that failures cannot lock its holder out.
  virtual std::optional<std::string> guessable_user(const header_block& /*headers*/) const {
    return std::nullopt;
  }

  /// Whether a request must also pass `check_body` to be authenticated.
  virtual bool signs_body() const { return false; }
  virtual std::optional<denial> check_body(const header_block& /*headers*/,
                                           std::string_view /*body*/) const {
    return std::nullopt;
  }

  /// Equal for authenticators that have the same settings.
  std::string identity = "API users";
};

/// An `auth` field. It is null only if the config omits the field.
using auth_ref = std::shared_ptr<const authenticator>;

}  // namespace eddy::guards

template <>
struct eddy::config::codec<eddy::guards::auth_ref> {
  static value_type type();
  static bool read(const node& source, guards::auth_ref& out, context& ctx);
};
