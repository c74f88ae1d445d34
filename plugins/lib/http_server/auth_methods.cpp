#include "plugins/lib/http_server/auth_methods.hpp"

#include <algorithm>
#include <set>

#include "core/base/number_text.hpp"
#include "core/base/read_file.hpp"
#include "core/base/text.hpp"
#include "core/crypto/jwt.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/hex.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"

namespace eddy::guards {
namespace {

using crypto::fingerprint;

/// A secret of 16 random letters and digits cannot be guessed over a network.
bool is_guessable(std::string_view secret) { return secret.size() < 16; }

std::optional<std::string> anonymous_if(bool guessable) {
  return guessable ? std::optional{std::string{}} : std::nullopt;
}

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
    return denial{key ? "the API key is wrong" : key.error().summary, bearer_challenge, 401,
                  key.has_value()};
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

class hmac_auth final : public authenticator {
 public:
  explicit hmac_auth(const hmac_settings& settings)
      : stripe_{settings.scheme == signature_scheme::stripe},
        header_{settings.header.value_or(stripe_ ? "Stripe-Signature" : "X-Signature")},
        prefix_{settings.prefix},
        decode_{settings.encoding == signature_encoding::hex ? hex_decode : base64_decode},
        tolerance_{settings.tolerance.value_or(std::chrono::minutes{5})},
        key_{settings.algorithm, settings.secret},
        guessable_{is_guessable(settings.secret)} {}

  std::vector<std::string> credential_names() const override { return {header_}; }

  std::optional<denial> check(const header_block& headers) const override {
    const auto offered = read_signature_header(headers);
    if (!offered) return deny(offered.error().summary);
    // The timestamp is checked before the body is read, so that a slow upload does not make it
    // stale.
    if (stripe_ && !is_recent(offered->timestamp)) {
      return deny("the signature's timestamp is outside the tolerance");
    }
    return std::nullopt;
  }

  std::optional<std::string> guessable_user(const header_block& /*headers*/) const override {
    return anonymous_if(guessable_);
  }

  bool signs_body() const override { return true; }

  std::optional<denial> check_body(const header_block& headers,
                                   std::string_view body) const override {
    const auto offered = read_signature_header(headers);
    if (!offered) return deny(offered.error().summary);
    const auto expected = stripe_ ? key_.sign({offered->timestamp, ".", body}) : key_.sign({body});
    const auto matches = [&](auto& one) { return crypto::equal_in_constant_time(one, expected); };
    if (std::ranges::any_of(offered->signatures, matches)) return std::nullopt;
    return deny("the signature does not match the body", true);
  }

 private:
  struct signature_header {
    std::string_view timestamp;
    /// Stripe sends several signatures while a secret is being rotated.
    std::vector<std::string> signatures;
  };

  result<signature_header> read_signature_header(const header_block& headers) const {
    const auto field = single_value(headers, header_);
    if (!field) return fail(field.error());
    signature_header found;
    const auto take_signature = [&](std::string_view text, std::string_view prefix) {
      if (!text.starts_with(prefix)) return;
      auto bytes = decode_(text.substr(prefix.size()));
      if (bytes && !bytes->empty()) found.signatures.push_back(std::move(*bytes));
    };
    if (stripe_) {
      for (const auto item : split_list(*field, ',')) {
        if (item.starts_with("t=")) found.timestamp = item.substr(2);
        // Any other version is ignored, so that a caller cannot pick a weaker one.
        take_signature(item, "v1=");
      }
    } else {
      take_signature(*field, prefix_);
    }
    if (found.signatures.empty() || (stripe_ && found.timestamp.empty())) {
      return fail(fault::invalid, "the " + header_ + " header is malformed");
    }
    return found;
  }

  bool is_recent(std::string_view timestamp) const {
    using seconds = std::chrono::duration<double>;
    const auto signed_at = number_from<std::uint64_t>(timestamp);
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return signed_at && abs(now - seconds{static_cast<double>(*signed_at)}) <= tolerance_;
  }

  denial deny(std::string reason, bool wrong_secret = false) const {
    return {std::move(reason), R"(HMAC header=")" + header_ + '"', 401, wrong_secret};
  }

  bool stripe_;
  std::string header_;
  std::string prefix_;
  std::optional<std::string> (*decode_)(std::string_view);
  duration tolerance_;
  crypto::mac_key key_;
  bool guessable_;
};

class jwt_auth final : public authenticator {
 public:
  jwt_auth(crypto::jwt_key key, const jwt_settings& settings)
      : key_{std::move(key)},
        expected_{settings.issuer, settings.audience, settings.leeway, settings.require_exp},
        guessable_{!settings.secret.empty() && is_guessable(settings.secret)} {}

  std::vector<std::string> credential_names() const override { return {authorization}; }

  std::optional<denial> check(const header_block& headers) const override {
    const auto token = credentials_of(headers, "Bearer");
    if (!token) return denial{token.error().summary, bearer_challenge};
    const auto claims = key_.verify(*token, expected_);
    if (!claims) {
      const auto& reason = claims.error().summary;
      return denial{reason, invalid_token_challenge, 401, reason == crypto::wrong_jwt_signature};
    }
    // An issuer signs the tokens of all its services with one key, so a token with an audience may
    // be meant for another service (RFC 7519, 4.1.3).
    if (expected_.audience.empty() && claims->find("aud") != nullptr) {
      return denial{"the token names an audience, and auth.jwt.audience is not set",
                    invalid_token_challenge};
    }
    return std::nullopt;
  }

  std::optional<std::string> guessable_user(const header_block& /*headers*/) const override {
    return anonymous_if(guessable_);
  }

 private:
  crypto::jwt_key key_;
  crypto::jwt_expectations expected_;
  bool guessable_;
};

}  // namespace

std::shared_ptr<authenticator> make_authenticator(const api_key_settings& settings) {
  return std::make_shared<api_key_auth>(settings);
}

std::shared_ptr<authenticator> make_authenticator(const basic_settings& settings) {
  return std::make_shared<basic_auth>(settings);
}

std::shared_ptr<authenticator> make_authenticator(const hmac_settings& settings) {
  return std::make_shared<hmac_auth>(settings);
}

result<std::shared_ptr<authenticator>> make_authenticator(const jwt_settings& settings) {
  if (!settings.secret.empty()) {
    return std::make_shared<jwt_auth>(crypto::jwt_key::with_secret(settings.secret), settings);
  }
  const auto& file = settings.public_key_file;
  const auto pem = file.empty() ? result<std::string>{settings.public_key} : read_file(file);
  if (!pem) return fail(pem.error());
  auto key = crypto::jwt_key::with_public_key(*pem);
  if (!key) return fail(std::move(key.error()));
  return std::make_shared<jwt_auth>(std::move(*key), settings);
}

}  // namespace eddy::guards
