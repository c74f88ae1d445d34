#include "plugins/lib/http_server/jwt_auth.hpp"

#include <algorithm>

#include "core/base/read_file.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"
#include "plugins/lib/http_server/identity_headers.hpp"
#include "plugins/lib/http_server/issuer_keys.hpp"

namespace eddy::guards {
namespace {

/// Returns a claim by its name, or else by a dotted path such as `realm_access.roles`.
const value* find_claim(const value& claims, std::string_view name) {
  if (const auto* whole = claims.find(name)) return whole;
  const auto* reached = &claims;
  for (const auto step : split_list(name, '.')) {
    if (reached != nullptr) reached = reached->find(step);
  }
  return reached;
}

bool is_one_header_item(const value& item) {
  return item.is_string() && item.text().find(',') == std::string_view::npos;
}

/// A list is joined by commas, unless that would be ambiguous. It is then written as JSON.
std::string header_text_of(const value& claim) {
  if (!claim.is_array() || !std::ranges::all_of(claim.items(), is_one_header_item)) {
    return to_text(claim);
  }
  std::string joined;
  for (const auto& item : claim.items())
    joined.append(joined.empty() ? "" : ",").append(item.text());
  return joined;
}

/// A header cannot carry these unchanged, and a changed name could be that of another user.
bool survives_in_header(std::string_view text) {
  return trim(text) == text &&
         std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::vector<std::string> identity_headers_of(const jwt_settings& settings) {
  std::vector<std::string> names;
  for (const auto& [claim, header] : settings.claims_to_headers) names.push_back(header);
  return names;
}

class jwt_auth final : public authenticator {
 public:
  explicit jwt_auth(const jwt_settings& settings)
      : expected_{settings.issuer, settings.audience, settings.leeway, settings.require_exp},
        claims_to_headers_{settings.claims_to_headers},
        identity_headers_{identity_headers_of(settings)},
        refresh_interval_{settings.refresh_interval},
        guessable_{!settings.secret.empty() && is_guessable(settings.secret)} {}

  /// One of these two is set.
  std::optional<crypto::jwt_key> fixed_key;
  std::shared_ptr<issuer_keys> published_keys;

  std::vector<std::string> credential_names() const override { return {authorization}; }

  std::vector<std::string> identity_headers() const override { return identity_headers_; }
  bool takes_jwt() const override { return true; }

  future<std::optional<denial>> authenticate(plugin::guard_check& check) const override {
    auto& call = *check.call;
    const auto token = credentials_of(call.request->headers, "Bearer");
    if (!token) co_return denial{token.error().summary, bearer_challenge};
    if (fixed_key) co_return accept(fixed_key->verify(*token, expected_), call);
    const auto id = crypto::key_id_of(*token);
    const auto keys = co_await published_keys->for_key_id(id, refresh_interval_, call, check.input);
    if (!keys) co_return denial{.status = 503};
    co_return accept(keys->verify(*token, id, expected_), call);
  }

  std::optional<std::string> guessable_user(const header_block& /*headers*/) const override {
    return anonymous_if(guessable_);
  }

 private:
  std::optional<denial> accept(result<value> claims, exchange& call) const {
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
    header_block identity;
    for (const auto& [name, header] : claims_to_headers_) {
      const auto* claim = find_claim(*claims, name);
      if (claim == nullptr || claim->is_null()) continue;
      const auto text = header_text_of(*claim);
      if (!survives_in_header(text)) {
        return denial{"the claim " + name + " does not fit a header", invalid_token_challenge};
      }
      identity.add(header, text);
    }
    if (!claims_to_headers_.empty()) set_identity(identity_headers_, identity, *call.request);
    call.claims = std::make_shared<const value>(std::move(*claims));
    return std::nullopt;
  }

  crypto::jwt_expectations expected_;
  named_values claims_to_headers_;
  std::vector<std::string> identity_headers_;
  duration refresh_interval_;
  bool guessable_;
};

const std::string& source_of_keys(const jwt_settings& settings) {
  return settings.jwks_url.empty() ? settings.issuer : settings.jwks_url;
}

bool fetches_in_the_clear(const jwt_settings& settings) {
  const auto url = net::parse_url(source_of_keys(settings));
  if (!settings.fetches_keys() || !url || url->server.secure) return false;
  const auto& host = url->server.address.host;
  return host != "localhost" && host != "127.0.0.1" && host != "::1";
}

}  // namespace

void jwt_settings::describe(config::spec<jwt_settings>& spec) {
  using self = jwt_settings;
  spec.field("secret", &self::secret,
             "The secret shared with the issuer, for HS256, HS384 and HS512.")
      .not_empty();
  spec.field("public_key", &self::public_key,
             "In place of `secret`: public keys or certificates, as PEM. An RSA key takes RS256 "
             "to RS512 and PS256 to PS512, an EC key the ES algorithm of its curve, and an Ed25519 "
             "or Ed448 key EdDSA.")
      .not_empty();
  spec.field("public_key_file", &self::public_key_file,
             "A file in place of `public_key`, read with the config.")
      .not_empty();
  spec.field("jwks_url", &self::jwks_url,
             "In place of `secret`: the URL of the provider's key set. With no source of keys at "
             "all, it is found from `issuer` by OIDC discovery.")
      .not_empty();
  // An empty environment variable must not disable the issuer or audience check.
  spec.field("issuer", &self::issuer, "What `iss` must be. Unset, it is not checked.").not_empty();
  spec.field("audience", &self::audience,
             "What `aud` must be or list. Unset, a token that has an `aud` is refused.")
      .not_empty();
  spec.field("leeway", &self::leeway, "The clock skew allowed when checking `exp` and `nbf`.");
  spec.field("require_exp", &self::require_exp, "Refuses a token that would never expire.");
  spec.field("claims_to_headers", &self::claims_to_headers,
             "Claims, and the request headers to put them in. No caller can supply those headers.");
  spec.field("refresh_interval", &self::refresh_interval, "How often fetched keys are renewed.")
      .min(duration{std::chrono::milliseconds{100}})
      .max(duration{std::chrono::hours{24}});
  spec.field("tls", &self::tls, "TLS settings for fetching keys.");
  spec.require("",
               "give exactly one of secret, public_key, public_key_file and jwks_url, or an issuer",
               [](const self& s) {
                 const int given = int{!s.secret.empty()} + int{!s.public_key.empty()} +
                                   int{!s.public_key_file.empty()} + int{!s.jwks_url.empty()};
                 return given == 1 || (given == 0 && !s.issuer.empty());
               });
  spec.require("", "keys are fetched from jwks_url or else from issuer, so that must be a URL",
               [](const self& s) {
                 const auto& source = source_of_keys(s);
                 return !s.fetches_keys() || source.empty() || net::parse_url(source);
               });
  spec.warn("", "anyone on the network could replace keys that are fetched over http; use https",
            std::not_fn(fetches_in_the_clear));
  spec.check("claims_to_headers",
             [](const self& s) { return check_identity_headers(identity_headers_of(s)); });
  spec.require("secret", "anyone with this PEM text could sign tokens; give it as public_key",
               [](const self& s) { return s.secret.find("-----BEGIN") == std::string::npos; });
  spec.warn("secret", "one this short can be guessed from a token; use at least 32 random bytes",
            [](const self& s) { return s.secret.empty() || s.secret.size() >= 32; });
}

result<std::shared_ptr<authenticator>> make_authenticator(const jwt_settings& settings) {
  auto made = std::make_shared<jwt_auth>(settings);
  if (settings.fetches_keys()) {
    made->published_keys = issuer_keys::of({settings.jwks_url, settings.issuer, settings.tls});
  } else if (!settings.secret.empty()) {
    made->fixed_key = crypto::jwt_key::with_secret(settings.secret);
  } else {
    const auto& file = settings.public_key_file;
    const auto pem = file.empty() ? result<std::string>{settings.public_key} : read_file(file);
    auto key =
        pem.and_then([](const auto& text) { return crypto::jwt_key::with_public_key(text); });
    if (!key) return fail(std::move(key.error()));
    made->fixed_key = std::move(*key);
  }
  return made;
}

}  // namespace eddy::guards
