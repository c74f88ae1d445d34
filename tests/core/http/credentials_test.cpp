#include "core/http/credentials.hpp"

#include <gtest/gtest.h>

namespace eddy {
namespace {

TEST(CredentialNames, AreKnownInAnySpelling) {
  const credential_names names;
  for (const auto* name : {"Authorization",
                           "Set-Cookie",
                           "X-Api-Key",
                           "apiKey",
                           "key",
                           "new_password",
                           "password2",
                           "user[password]",
                           "client_secret",
                           "refresh_token",
                           "tokens",
                           "access_tokens",
                           "sig",
                           "X-Amz-Signature",
                           "X-Session-Id",
                           "JSESSIONID",
                           "X-Amzn-Oidc-Data",
                           "X-Registry-Auth",
                           "X-GitHub-OTP",
                           "X-CSRF",
                           "password_reset_url",
                           "page_access_token",
                           "token_type_secret"}) {
    EXPECT_TRUE(names.contains(name)) << name;
  }
}

TEST(CredentialNames, LeaveCursorsCountsAndDescriptionsAlone) {
  const credential_names names;
  for (const auto* name : {"page_token",
                           "nextPageToken",
                           "$skiptoken",
                           "max_tokens",
                           "prompt_tokens_details",
                           "X-RateLimit-Remaining-Tokens",
                           "token_type",
                           "token_endpoint_auth_methods_supported",
                           "time_to_first_token",
                           "tokenizer",
                           "secretary",
                           "author",
                           "design",
                           "shipping",
                           "Idempotency-Key",
                           "sort_key",
                           "country_code",
                           "AccountSid",
                           "cookies_enabled",
                           "Access-Control-Allow-Credentials",
                           "WWW-Authenticate",
                           ""}) {
    EXPECT_FALSE(names.masks(name, name_context::parameter)) << name;
  }
}

TEST(CredentialNames, DoubtfulOnesAreMaskedButNotLeftOut) {
  const credential_names names;
  for (const auto* name : {"code", "X-Hub-Signature-256", "cardPin"}) {
    EXPECT_TRUE(names.masks(name, name_context::parameter)) << name;
    EXPECT_FALSE(names.contains(name)) << name;
  }
  EXPECT_FALSE(names.masks("code", name_context::document));
}

TEST(CredentialNames, TheConfigAddsAndExempts) {
  const credential_names names{.extra = {"X-Mine", "both"}, .exempt = {"Design_Token", "both"}};
  EXPECT_TRUE(names.contains("x-mine"));
  EXPECT_TRUE(names.contains("both"));
  EXPECT_FALSE(names.masks("design_token", name_context::document));
  EXPECT_FALSE(names.found_in("design_token", "eyJhbGciOiJub25lIn0.e30.c2ln"));
}

TEST(CredentialNames, AValueMayHoldOne) {
  const credential_names names;
  for (const auto* text : {"https://a/?code=1", "/a#access_token=1", "https://u:p@a/",
                           "/a?next=%2Fb%3Ftoken%3D1", "eyJhbGciOiJub25lIn0.e30.c2ln"}) {
    EXPECT_TRUE(names.found_in("Referer", text)) << text;
  }
  for (const auto* text : {"https://a/?page_token=1", "text/html;q=0.9", "code=5", "a@b.example"}) {
    EXPECT_FALSE(names.found_in("Referer", text)) << text;
  }
}

}  // namespace
}  // namespace eddy
