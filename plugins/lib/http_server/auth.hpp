#pragma once

// The interface of an authentication method, and the `auth` field that configures one.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/codec.hpp"
#include "core/http/header_block.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::guards {

/// Why a caller failed authentication. It never quotes a credential.
struct denial {
  std::string reason;
  std::string challenge;  ///< For WWW-Authenticate.
  unsigned status = 401;
  /// Whether the caller sent a wrong secret, which may have been a guess.
  bool wrong_secret = false;
  /// A service's own refusal, which the caller gets as it is.
  std::optional<http_response> relayed;
  /// Whether this method took a bearer token that is a JWT for a secret of its own kind.
  bool mistook_jwt = false;
};

/// A secret of 16 random letters and digits cannot be guessed over a network.
inline bool is_guessable(std::string_view secret) { return secret.size() < 16; }

/// For `authenticator::guessable_user`, where a secret has no user.
inline std::optional<std::string> anonymous_if(bool guessable) {
  return guessable ? std::optional{std::string{}} : std::nullopt;
}

/// An authentication method. All shards share one instance.
class authenticator {
 public:
  virtual ~authenticator() = default;

  /// Returns the names of the headers that may carry credentials.
  virtual std::vector<std::string> credential_names() const = 0;

  /// Returns the request headers in which this method names the caller.
  virtual std::vector<std::string> identity_headers() const { return {}; }

  /// Checks all that can be checked without the body. Returns nothing if the request passes, and
  /// has then added the caller's identity to the exchange.
  virtual future<std::optional<denial>> authenticate(plugin::guard_check& request) const {
    return ready_future<std::optional<denial>>(check(request.call->request->headers));
  }

  /// The simpler form of `authenticate`, for a method that neither waits nor names the caller.
  virtual std::optional<denial> check(const header_block& /*headers*/) const { return denial{}; }

  /// Returns the user to count failures against, if the request could be a guess at a secret. The
  /// name is empty if the request names no known user. Returns nothing if the secret is too long to
  /// guess, so that failures cannot lock its holder out.
  virtual std::optional<std::string> guessable_user(const header_block& /*headers*/) const {
    return std::nullopt;
  }

  /// Whether this method checks a JWT in `Authorization`.
  virtual bool takes_jwt() const { return false; }

  /// Whether a request must also pass `check_body` to be authenticated.
  virtual bool signs_body() const { return false; }
  virtual std::optional<denial> check_body(const header_block& /*headers*/,
                                           std::string_view /*body*/) const {
    return std::nullopt;
  }
};

/// An `auth` field. A request passes if any of the methods accepts it. There are none only if the
/// config omits the field.
struct auth_methods {
  std::vector<std::shared_ptr<const authenticator>> any;
  /// Equal for fields that have the same settings.
  std::string identity;

  explicit operator bool() const { return !any.empty(); }
};

}  // namespace eddy::guards

template <>
struct eddy::config::codec<eddy::guards::auth_methods> {
  static value_type type();
  static bool read(const node& source, guards::auth_methods& out, context& ctx);
};
