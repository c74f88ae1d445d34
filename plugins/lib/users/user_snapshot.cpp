#include "plugins/lib/users/user_snapshot.hpp"

#include "core/crypto/hashing.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::users {
namespace {

constexpr const char* token_issuer = "eddy";

const user* look_up(const auto& index, std::string_view key) {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : found->second;
}

value claim_of(const value& claims, std::string_view name) {
  const auto* found = claims.find(name);
  return found != nullptr ? *found : value{};
}

}  // namespace

user_snapshot::user_snapshot(std::vector<user> all, std::string_view signing_key)
    : all_{std::move(all)}, key_{crypto::jwt_key::with_secret(signing_key, "HS256")} {
  for (const auto& one : all_) {
    by_id_.emplace(one.client_id, &one);
    by_secret_hash_.emplace(one.secret_hash, &one);
  }
}

const user* user_snapshot::with_id(std::string_view client_id) const {
  return look_up(by_id_, client_id);
}

// This lookup is not constant-time. At worst it leaks a hash, which cannot be used to log in.
const user* user_snapshot::with_secret(std::string_view secret) const {
  return look_up(by_secret_hash_, hash_of_secret(secret));
}

const user* user_snapshot::with_credentials(const client_credentials& offered) const {
  const auto* found = with_secret(offered.client_secret);
  return found != nullptr && found->client_id == offered.client_id ? found : nullptr;
}

std::string user_snapshot::issue_token(const user& holder) const {
  using namespace std::chrono;
  const auto now = floor<seconds>(system_clock::now().time_since_epoch());
  return key_.sign(value::object{{"iss", token_issuer},
                                 {"sub", holder.client_id},
                                 {"secret_id", holder.secret_id},
                                 {"iat", now.count()},
                                 {"exp", (now + token_lifetime).count()},
                                 {"jti", crypto::random_hex(8)}});
}

result<user_snapshot::expiry> user_snapshot::check_token(std::string_view token) const {
  const auto claims = key_.verify(token, {.issuer = token_issuer});
  if (!claims) return fail(claims.error());
  const auto* holder = with_id(claim_of(*claims, "sub").text());
  if (holder == nullptr || claim_of(*claims, "secret_id").text() != holder->secret_id) {
    return fail(fault::invalid, "the token's user was revoked, or has a new secret");
  }
  const auto end = claim_of(*claims, "exp");
  if (end.type() != value::kind::integer) return fail(fault::invalid, "the token has no exp");
  return expiry{std::chrono::seconds{end.as_integer()}};
}

std::optional<client_credentials> decode_basic(std::string_view encoded) {
  const auto pair = base64_decode(encoded).value_or("");
  const auto colon = pair.find(':');
  if (colon == std::string::npos) return std::nullopt;
  // An OAuth client may form-encode the ID and the secret (RFC 6749, 2.3.1).
  auto id = query_decode(pair.substr(0, colon));
  auto secret = query_decode(pair.substr(colon + 1));
  if (!id || !secret) return std::nullopt;
  return client_credentials{std::move(*id), std::move(*secret)};
}

}  // namespace eddy::users
