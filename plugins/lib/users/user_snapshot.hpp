#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/error.hpp"
#include "core/crypto/jwt.hpp"
#include "plugins/lib/users/user_files.hpp"

namespace eddy::users {

inline constexpr std::chrono::seconds token_lifetime = std::chrono::hours{3};

/// An immutable snapshot of the API users, which issues and checks their access tokens.
class user_snapshot {
 public:
  using expiry = std::chrono::sys_seconds;

  user_snapshot(std::vector<user> all, std::string_view signing_key);
  user_snapshot(const user_snapshot&) = delete;
  user_snapshot& operator=(const user_snapshot&) = delete;

  // Each returns null if there is no such user.
  const user* with_id(std::string_view client_id) const;
  const user* with_secret(std::string_view secret) const;
  const user* with_credentials(const client_credentials& offered) const;

  std::string issue_token(const user& holder) const;
  /// Returns the token's expiry if the token is valid now. An error never quotes the token.
  result<expiry> check_token(std::string_view token) const;

 private:
  using index = std::unordered_map<std::string_view, const user*>;

  std::vector<user> all_;
  index by_id_;
  index by_secret_hash_;
  crypto::jwt_key key_;
};

/// Decodes what follows `Basic` in an Authorization header. Returns nothing if it is malformed.
std::optional<client_credentials> decode_basic(std::string_view encoded);

}  // namespace eddy::users
