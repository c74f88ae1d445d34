#include "core/message/payload.hpp"

#include <gtest/gtest.h>

#include "core/encoding/base64.hpp"

namespace eddy {
namespace {

TEST(PayloadBuilder, ABodyOfExactlyTheLimitFitsHoweverItArrives) {
  pipeline_policy policy;
  policy.limits.max_body_bytes = 1000;
  payload_builder body{policy};
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(body.append("0123456789"));
  EXPECT_EQ(body.append("x").error().kind, fault::too_large);
}

TEST(PayloadBuilder, BodiesShareOneBudgetAndGiveItBack) {
  pipeline_policy policy;
  policy.limits.max_buffered_bytes = 100;
  std::optional<payload_builder> first{policy};
  ASSERT_TRUE(first->reserve(60));
  payload_builder second{policy};
  EXPECT_EQ(second.reserve(60).error().kind, fault::unavailable);
  first.reset();
  EXPECT_TRUE(second.reserve(60));
  EXPECT_EQ(policy.memory->used(), 60U);
}

TEST(Base64, DecodesBothAlphabetsAndRefusesTheRest) {
  EXPECT_EQ(base64_encode("\xfb\xff"), "+/8=");
  EXPECT_EQ(base64_decode("+/8="), "\xfb\xff");
  EXPECT_EQ(base64_decode("-_8"), "\xfb\xff");
  EXPECT_EQ(base64_decode(""), "");
  for (const auto* wrong : {"A", "AA=A", " AAA", "AAA!", "AA==="}) {
    EXPECT_EQ(base64_decode(wrong), std::nullopt) << wrong;
  }
}

}  // namespace
}  // namespace eddy
