#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/crypto/jwt.hpp"

namespace eddy::crypto {

/// The signing keys of a JSON Web Key Set (RFC 7517). Any thread may use it.
class jwk_set {
 public:
  /// Skips the keys that cannot verify tokens, such as encryption keys and shared secrets. Fails if
  /// `document` is not a key set.
  static result<jwk_set> from_json(const value& document);

  /// Whether a key has this `kid`, or `id` is empty and there is a key.
  bool has_key(std::string_view id) const;

  /// As `jwt_key::verify`, with the keys that `id`, the token's `key_id_of`, allows.
  result<value> verify(std::string_view token, std::string_view id,
                       const jwt_expectations& expected) const;

 private:
  struct entry {
    std::string id;
    jwt_key key;
  };

  std::vector<entry> keys_;
};

}  // namespace eddy::crypto
