#include "plugins/lib/http_server/auth.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/spec.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/fields/config_value.hpp"
#include "plugins/lib/http_server/auth_methods.hpp"
#include "plugins/lib/http_server/forward_auth.hpp"
#include "plugins/lib/http_server/hmac_auth.hpp"
#include "plugins/lib/http_server/jwt_auth.hpp"

namespace eddy::guards {
namespace {

constexpr const char* header_name_expected = "expected a header's name, such as X-Token";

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

namespace {

struct one_method {
  std::optional<api_key_settings> api_key;
  std::optional<basic_settings> basic;
  std::optional<hmac_settings> hmac;
  std::optional<jwt_settings> jwt;
  std::optional<forward_settings> forward;

  static void describe(config::spec<one_method>& spec) {
    using self = one_method;
    spec.field("api_key", &self::api_key, "A fixed key in a header.");
    spec.field("basic", &self::basic, "A user name and password, by HTTP Basic authentication.");
    spec.field("hmac", &self::hmac,
               "A signature of the body as it was sent. The body is held in memory to check it.");
    spec.field("jwt", &self::jwt,
               "A signed JSON Web Token in `Authorization: Bearer`, within its `exp` and `nbf`.");
    spec.field("forward", &self::forward,
               "Asks a service about each request. A 2xx admits it, and the caller gets any 3xx or "
               "4xx.");
  }

  int count() const {
    return int{api_key.has_value()} + int{basic.has_value()} + int{hmac.has_value()} +
           int{jwt.has_value()} + int{forward.has_value()};
  }

  result<std::shared_ptr<authenticator>> make() const {
    try {
      if (api_key) return make_authenticator(*api_key);
      if (basic) return make_authenticator(*basic);
      if (hmac) return make_authenticator(*hmac);
      if (forward) return make_authenticator(*forward);
      return make_authenticator(jwt.value());
    } catch (const std::runtime_error& unusable) {
      return fail(fault::invalid, unusable.what());
    }
  }
};

struct auth_settings : one_method {
  /// Kept unparsed, so that the reference lists each method once.
  std::vector<config::node> any;

  static void describe(config::spec<auth_settings>& spec) {
    spec.include<one_method>();
    spec.field("any", &auth_settings::any,
               "A list of the methods above. They are tried in order, and the first that accepts "
               "the request admits it.")
        .not_empty();
    spec.require("", "give exactly one of api_key, basic, hmac, jwt, forward and any",
                 [](const auth_settings& s) { return s.count() + int{!s.any.empty()} == 1; });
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

bool add_method(const one_method& settings, const config::node& source, auth_methods& out,
                const config::context& ctx) {
  auto made =
      settings.count() == 1
          ? settings.make()
          : fail(fault::invalid, "give exactly one of api_key, basic, hmac, jwt and forward");
  if (!made) ctx.error_at_key(source, made.error().summary);
  if (made) out.any.push_back(std::move(*made));
  return made.has_value();
}

}  // namespace
}  // namespace eddy::guards

namespace eddy::config {

value_type codec<guards::auth_methods>::type() {
  return codec<std::optional<guards::auth_settings>>::type();
}

bool codec<guards::auth_methods>::read(const node& source, guards::auth_methods& out,
                                       context& ctx) {
  // Null is rejected like any other bad value, because a blank `auth` must not leave a route open.
  guards::auth_settings settings;
  if (guards::report_bare_value(source, type(), ctx) || !config::read(source, settings, ctx)) {
    return false;
  }
  out = {.identity =
             std::string{crypto::fingerprint{json::write(fields::to_value(source))}.bytes()}};
  if (settings.any.empty()) return guards::add_method(settings, source, out, ctx);
  bool valid = true;
  for (std::size_t index = 0; const auto& item : settings.any) {
    auto inside = ctx.child("any").child(std::to_string(index++));
    guards::one_method method;
    valid &= !guards::report_bare_value(item, type(), inside) &&
             config::read(item, method, inside) && guards::add_method(method, item, out, inside);
  }
  return valid;
}

}  // namespace eddy::config
