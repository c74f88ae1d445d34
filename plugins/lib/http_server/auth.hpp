#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/codec.hpp"
#include "core/http/header_block.hpp"

namespace eddy::guards {

/// Why a caller is turned away. No part of it quotes a credential.
struct denial {
  std::string reason;
  std::string challenge;  ///< For WWW-Authenticate.
  unsigned status = 401;
  /// Whether the caller offered a secret and it was wrong, as a guess would be.
  bool wrong_secret = false;
};

/// One way for callers to prove who they are. All shards share it.
class authenticator {
 public:
  virtual ~authenticator() = default;

  /// The headers that may carry the proof.
  virtual std::vector<std::string> credential_names() const = 0;

  /// Whatever can be told without the body.
  virtual std::optional<denial> check(const header_block& headers) const = 0;

  /// If the request could be a guess at a secret: the user whom it names, or empty for none.
  /// Nothing where secrets are too long to guess, so that no failure locks their holders out.
  virtual std::optional<std::string> guessable_user(const header_block& /*headers*/) const {
    return std::nullopt;
  }

  /// Whether a request that passed `check` has proved nothing until it passes `check_body`.
  virtual bool signs_body() const { return false; }
  virtual std::optional<denial> check_body(const header_block& /*headers*/,
                                           std::string_view /*body*/) const {
    return std::nullopt;
  }

  /// The same for those that are configured alike.
  std::string identity = "API users";
};

/// An `auth` field. Null only where the config leaves it out.
using auth_ref = std::shared_ptr<const authenticator>;

}  // namespace eddy::guards

template <>
struct eddy::config::codec<eddy::guards::auth_ref> {
  static value_type type();
  static bool read(const node& source, guards::auth_ref& out, context& ctx);
};
