#include "plugins/lib/http_server/auth.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/spec.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/fields/config_value.hpp"
#include "plugins/lib/http_server/auth_methods.hpp"

namespace eddy::guards {
namespace {

constexpr const char* header_name_expected = "expected a header's name, such as X-Token";

template <class... Bools>
bool exactly_one(Bools... given) {
  return (int{given} + ...) == 1;
}

bool is_user_name(std::string_view text) {
  return !text.empty() && text.find(':') == std::string_view::npos;
}

bool fits_a_header(std::string_view text) {
  return trim(text) == text && text.find_first_of("\r\n") == std::string_view::npos;
}

}  // namespace

void describe(config::spec<api_key_settings>& spec) {
  using self = api_key_settings;
  spec.field("header", &self::header,
             "The header that holds the key. A request without that header may send "
             "`Authorization: Bearer KEY`.")
      .not_empty();
  spec.field("keys", &self::keys, "The keys that are accepted. None may be empty.")
      .required()
      .not_empty();
  spec.require("header", header_name_expected, [](const self& s) { return is_token(s.header); });
  spec.require("keys", "a key must not be empty",
               [](const self& s) { return std::ranges::none_of(s.keys, &std::string::empty); });
  spec.require("keys", "no header can carry a key with a line break, or with space around it",
               [](const self& s) { return std::ranges::all_of(s.keys, fits_a_header); });
}

void describe(config::spec<basic_settings>& spec) {
  using self = basic_settings;
  spec.field("username", &self::username, "The only user's name.").not_empty();
  spec.field("password", &self::password, "That user's password.").not_empty();
  spec.field("users", &self::users,
             "User names and their passwords, instead of `username` and `password`.")
      .not_empty();
  spec.field("realm", &self::realm, "Names what is protected, in `WWW-Authenticate`.");
  spec.require("", "give either username and password, or users", [](const self& s) {
    return s.username.empty() == s.password.empty() && s.username.empty() != s.users.empty();
  });
  spec.require("username", "must not hold a colon",
               [](const self& s) { return s.username.empty() || is_user_name(s.username); });
  spec.require("users", "a name must not be empty or hold a colon", [](const self& s) {
    return std::ranges::all_of(s.users, [](auto& user) { return is_user_name(user.first); });
  });
  spec.require("users", "a password must not be empty", [](const self& s) {
    return std::ranges::none_of(s.users, [](auto& user) { return user.second.empty(); });
  });
  spec.require("realm", "must not hold a quote or a backslash",
               [](const self& s) { return s.realm.find_first_of("\"\\") == std::string::npos; });
}

void describe(config::spec<hmac_settings>& spec) {
  using self = hmac_settings;
  using crypto::hash;
  spec.field("secret", &self::secret, "The secret shared with the sender.").required().not_empty();
  spec.field("scheme", &self::scheme,
             "With `body` the header holds the body's signature. With `stripe` it holds "
             "`t=TIME,v1=SIGNATURE`, and `TIME.BODY` is signed.")
      .options({{"body", signature_scheme::body}, {"stripe", signature_scheme::stripe}});
  spec.field("header", &self::header,
             "The header that holds the signature. Unset, it is `X-Signature`, or "
             "`Stripe-Signature` for `stripe`.");
  spec.field("algorithm", &self::algorithm, "The hash function.")
      .options({{"sha1", hash::sha1},
                {"sha256", hash::sha256},
                {"sha384", hash::sha384},
                {"sha512", hash::sha512}});
  spec.field("prefix", &self::prefix, "Text before the signature, such as GitHub's `sha256=`.");
  spec.field("encoding", &self::encoding, "How the signature is written.")
      .options({{"hex", signature_encoding::hex}, {"base64", signature_encoding::base64}});
  spec.field("tolerance", &self::tolerance,
             "For `stripe`: how far the signed time may be from now. Unset, it is 5m.")
      .min(duration{std::chrono::seconds{1}});
  spec.require("header", header_name_expected,
               [](const self& s) { return !s.header || is_token(*s.header); });
  spec.require("prefix", "the stripe scheme has no prefix; leave it out", [](const self& s) {
    return s.prefix.empty() || s.scheme == signature_scheme::body;
  });
  spec.require("tolerance", "needs scheme: stripe, since a body's signature holds no time",
               [](const self& s) { return !s.tolerance || s.scheme == signature_scheme::stripe; });
}

void describe(config::spec<jwt_settings>& spec) {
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
  // An empty environment variable must not disable the issuer or audience check.
  spec.field("issuer", &self::issuer, "What `iss` must be. Unset, it is not checked.").not_empty();
  spec.field("audience", &self::audience,
             "What `aud` must be or list. Unset, a token that has an `aud` is refused.")
      .not_empty();
  spec.field("leeway", &self::leeway, "The clock skew allowed when checking `exp` and `nbf`.");
  spec.field("require_exp", &self::require_exp, "Refuses a token that would never expire.");
  spec.require("", "give exactly one of secret, public_key and public_key_file", [](const self& s) {
    return exactly_one(!s.secret.empty(), !s.public_key.empty(), !s.public_key_file.empty());
  });
  spec.require("secret", "anyone with this PEM text could sign tokens; give it as public_key",
               [](const self& s) { return s.secret.find("-----BEGIN") == std::string::npos; });
  spec.warn("secret", "one this short can be guessed from a token; use at least 32 random bytes",
            [](const self& s) { return s.secret.empty() || s.secret.size() >= 32; });
}

namespace {

struct auth_settings {
  std::optional<api_key_settings> api_key;
  std::optional<basic_settings> basic;
  std::optional<hmac_settings> hmac;
  std::optional<jwt_settings> jwt;

  static void describe(config::spec<auth_settings>& spec) {
    using self = auth_settings;
    spec.field("api_key", &self::api_key, "A fixed key in a header.");
    spec.field("basic", &self::basic, "A user name and password, by HTTP Basic authentication.");
    spec.field("hmac", &self::hmac,
               "A signature of the body as it was sent. The body is held in memory to check it.");
    spec.field("jwt", &self::jwt,
               "A signed JSON Web Token in `Authorization: Bearer`, within its `exp` and `nbf`.");
    spec.require("", "give exactly one of api_key, basic, hmac and jwt", [](const self& s) {
      return exactly_one(s.api_key.has_value(), s.basic.has_value(), s.hmac.has_value(),
                         s.jwt.has_value());
    });
  }

  result<std::shared_ptr<authenticator>> make() const {
    if (api_key) return make_authenticator(*api_key);
    if (basic) return make_authenticator(*basic);
    if (hmac) return make_authenticator(*hmac);
    return make_authenticator(*jwt);
  }
};

/// Reports a scalar where a map or a list belongs, and returns whether it found one. The usual
/// error would quote the scalar, which here is likely to be a secret.
bool report_bare_value(const config::node& source, const config::value_type& type,
                       const config::context& ctx) {
  if (!type.nested && !type.element) return false;
  if (source.is_scalar() && !source.text.empty() && source.unset.empty()) {
    ctx.error(source, type.form == config::shape::list
                          ? "expected a list; write it in [brackets]"
                          : "expected a map; write it as \"key: value\" lines");
    return true;
  }
  return type.nested && std::ranges::any_of(type.nested().fields, [&](const config::field& field) {
           const auto* written = source.find(field.name);
           return written && report_bare_value(*written, field.type, ctx.child(field.name));
         });
}

}  // namespace
}  // namespace eddy::guards

namespace eddy::config {

value_type codec<guards::auth_ref>::type() {
  return codec<std::optional<guards::auth_settings>>::type();
}

bool codec<guards::auth_ref>::read(const node& source, guards::auth_ref& out, context& ctx) {
  // Null is rejected like any other bad value, because a blank `auth` must not leave a route open.
  guards::auth_settings settings;
  if (guards::report_bare_value(source, type(), ctx) || !config::read(source, settings, ctx)) {
    return false;
  }
  auto made = settings.make();
  if (!made) {
    ctx.error_at_key(source, made.error().summary);
    return false;
  }
  (*made)->identity = crypto::fingerprint{json::write(fields::to_value(source))}.bytes();
  out = std::move(*made);
  return true;
}

}  // namespace eddy::config
