#include "plugins/lib/users/user_auth.hpp"

#include "plugins/lib/http_server/credential_headers.hpp"
#include "plugins/lib/users/directory.hpp"

namespace eddy::users {
namespace {

using guards::denial;

class user_auth final : public guards::authenticator {
 public:
  explicit user_auth(std::shared_ptr<const directory> user_directory)
      : directory_{std::move(user_directory)} {}

  std::vector<std::string> credential_names() const override {
    return {guards::authorization, api_key_header};
  }

  // Either header is enough, since a gateway in front of eddy may use the other for its own
  // purposes.
  std::optional<denial> check(const header_block& headers) const override {
    auto denied = check_authorization(headers);
    if (denied && headers.find(api_key_header)) denied = check_api_key(headers);
    // If the users cannot be read, send 503. A sender retries after 503, but gives up after 401.
    if (denied && directory_->current() == nullptr) return denial{.status = 503};
    return denied;
  }

 private:
  static denial deny(std::string reason, bool wrong_secret = false) {
    return {std::move(reason), guards::bearer_challenge, 401, wrong_secret};
  }

  std::optional<denial> check_authorization(const header_block& headers) const {
    const auto field = guards::single_value(headers, guards::authorization);
    if (!field) return deny(field.error().summary + "; " + what_to_send);
    if (const auto token = guards::after_scheme(*field, "Bearer")) {
      const auto checked = directory_->check_token(*token);
      if (checked) return std::nullopt;
      return denial{checked.error().summary, guards::invalid_token_challenge};
    }
    const auto encoded = guards::after_scheme(*field, "Basic");
    if (!encoded) return deny(what_to_send);
    const auto offered = decode_basic(*encoded);
    const auto* users = directory_->current();
    if (offered && users != nullptr && users->with_credentials(*offered) != nullptr)
      return std::nullopt;
    return deny("the client ID or secret is wrong", true);
  }

  std::optional<denial> check_api_key(const header_block& headers) const {
    const auto secret = guards::single_value(headers, api_key_header);
    if (!secret) return deny(secret.error().summary);
    const auto* users = directory_->current();
    if (users != nullptr && users->with_secret(*secret) != nullptr) return std::nullopt;
    return deny("the API key is not the secret of an API user", true);
  }

  static constexpr const char* what_to_send =
      "send an API user's access token as Bearer, its ID and secret as Basic, or its secret as "
      "X-Api-Key";

  std::shared_ptr<const directory> directory_;
};

}  // namespace

guards::auth_methods make_user_auth(std::shared_ptr<const directory> user_directory) {
  return {{std::make_shared<user_auth>(std::move(user_directory))}, "API users"};
}

}  // namespace eddy::users
