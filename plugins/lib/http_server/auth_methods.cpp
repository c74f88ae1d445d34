#include "plugins/lib/http_server/auth_methods.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/crypto/jwt.hpp"
#include "core/encoding/base64.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"

namespace eddy::guards {
namespace {

using crypto::fingerprint;

/// Compares with every secret, so that timing does not reveal which one matched.
bool is_among(const std::vector<fingerprint>& known, std::string_view offered) {
  return std::ranges::count(known, fingerprint{offered}) > 0;
}

class api_key_auth final : public authenticator {
 public:
  explicit api_key_auth(const api_key_settings& settings)
      : header_{settings.header},
        keys_{settings.keys.begin(), settings.keys.end()},
        guessable_{std::ranges::any_of(settings.keys, is_guessable)} {}

  std::vector<std::string> credential_names() const override { return {header_, authorization}; }

  std::optional<denial> check(const header_block& headers) const override {
    const auto key = offered_key(headers);
    if (key && is_among(keys_, *key)) return std::nullopt;
    if (!key) return denial{key.error().summary, bearer_challenge};
    return denial{
        .reason = "the API key is wrong",
        .challenge = bearer_challenge,
        .wrong_secret = true,
        .mistook_jwt = credentials_of(headers, "Bearer") == *key && crypto::looks_like_jwt(*key)};
  }

  std::optional<std::string> guessable_user(const header_block& headers) const override {
    if (!guessable_) return std::nullopt;
    const auto key = offered_key(headers);
    return anonymous_if(key && (is_guessable(*key) || !is_among(keys_, *key)));
  }

 private:
  result<std::string_view> offered_key(const header_block& headers) const {
    // If the key's own header is present, Authorization is meant for the upstream and is ignored.
    if (!headers.find(header_) && headers.find(authorization)) {
      return credentials_of(headers, "Bearer");
    }
    auto field = single_value(headers, header_);
    if (!field || !equal_ignoring_case(header_, authorization)) return field;
    return after_scheme(*field, "Bearer").value_or(*field);
  }

  std::string header_;
  std::vector<fingerprint> keys_;
  bool guessable_;
};

class basic_auth final : public authenticator {
 public:
  explicit basic_auth(const basic_settings& settings)
      : challenge_{R"(Basic realm=")" + settings.realm + R"(", charset="UTF-8")"} {
    for (auto [login, password] : settings.users.empty()
                                      ? named_values{{settings.username, settings.password}}
                                      : settings.users) {
      names_.insert(login);
      logins_.emplace_back(login.append(":").append(password));
    }
  }

  std::vector<std::string> credential_names() const override { return {authorization}; }

  std::optional<denial> check(const header_block& headers) const override {
    const auto encoded = credentials_of(headers, "Basic");
    if (!encoded) return denial{encoded.error().summary, challenge_};
    const auto login = base64_decode(*encoded);
    if (login && is_among(logins_, *login)) return std::nullopt;
    return denial{"the user name or password is wrong", challenge_, 401, true};
  }

  // People choose passwords, so even a long password counts as guessable.
  std::optional<std::string> guessable_user(const header_block& headers) const override {
    auto name = base64_decode(credentials_of(headers, "Basic").value_or("")).value_or("");
    name.resize(std::min(name.find(':'), name.size()));
    return names_.contains(name) ? name : "";
  }

 private:
  std::string challenge_;
  /// Each entry is a whole `name:password`, so that an unknown name looks like a wrong password.
  std::vector<fingerprint> logins_;
  std::set<std::string> names_;
};

}  // namespace

std::shared_ptr<authenticator> make_authenticator(const api_key_settings& settings) {
  return std::make_shared<api_key_auth>(settings);
}

std::shared_ptr<authenticator> make_authenticator(const basic_settings& settings) {
  return std::make_shared<basic_auth>(settings);
}

}  // namespace eddy::guards
