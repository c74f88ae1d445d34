#include "core/crypto/verified_tokens.hpp"

#include <gtest/gtest.h>

#include "core/crypto/jwt.hpp"

namespace eddy::crypto {
namespace {

TEST(VerifiedTokens, KeepsTheTokensInUseAndForgetsTheRest) {
  verified_tokens tokens{1000};
  tokens.add(1, "in use", "ann");
  tokens.add(1, "unused", "bob");
  for (int i = 0; i < 1000; ++i) {
    tokens.add(1, std::to_string(i), i);
    ASSERT_NE(tokens.find(1, "in use"), nullptr);
  }
  EXPECT_EQ(*tokens.find(1, "in use"), "ann");
  EXPECT_EQ(tokens.find(1, "unused"), nullptr);
}

TEST(VerifiedTokens, AKnownTokenPassesNoOtherKeyAndNoOtherExpectation) {
  const auto key = jwt_key::with_secret("one");
  const auto token = key.sign(value::object{{"iss", "shop"}});
  ASSERT_TRUE(key.verify(token));
  EXPECT_TRUE(key.verify(token, {.issuer = "shop"}));
  EXPECT_FALSE(key.verify(token, {.issuer = "bank"}));
  EXPECT_FALSE(key.verify(token, {.require_exp = true}));
  EXPECT_FALSE(key.verify(token + "A"));
  EXPECT_FALSE(jwt_key::with_secret("two").verify(token));
}

}  // namespace
}  // namespace eddy::crypto
