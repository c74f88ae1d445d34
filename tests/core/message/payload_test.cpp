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

TEST(PayloadBuilder, ADeclaredLengthIsCheckedButOnlyWhatArrivesIsCharged) {
  pipeline_policy policy;
  policy.limits.max_buffered_bytes = 100;
  payload_builder first{policy};
  ASSERT_TRUE(first.expect(100));
  ASSERT_TRUE(first.append("0123456789"));
  EXPECT_EQ(policy.memory->used(), 10U);
  EXPECT_EQ(payload_builder{policy}.expect(91).error().kind, fault::unavailable);
  for (int i = 0; i < 9; ++i) ASSERT_TRUE(first.append("0123456789"));
  EXPECT_EQ(policy.memory->used(), 100U);
}

TEST(PayloadBuilder, AFirstPieceIsMovedAndChargedLikeAnyOther) {
  pipeline_policy policy;
  policy.limits.max_body_bytes = 150;
  std::string piece(100, 'a');
  const void* const first_byte = piece.data();
  payload_builder body{policy};
  ASSERT_TRUE(body.take(piece));
  EXPECT_TRUE(piece.empty());
  EXPECT_EQ(policy.memory->used(), 100U);
  piece.assign(51, 'b');
  EXPECT_EQ(body.take(piece).error().kind, fault::too_large);
  EXPECT_EQ(body.finish()->bytes.data(), first_byte);

  std::string too_large(151, 'c');
  EXPECT_EQ(payload_builder{policy}.take(too_large).error().kind, fault::too_large);
}

TEST(MemoryAccount, OnlyThoseWhoOverfillTheBudgetAreStopped) {
  pipeline_policy policy;
  policy.limits.max_buffered_bytes = 1000;
  const memory_account filler{policy, {1, 1}};
  const memory_account same_route{policy, {1, 2}};
  const memory_account unrelated{policy, {2, 2}};
  auto held = filler.take(750);
  EXPECT_FALSE(filler.crowds_others());
  filler.grow(held, 750);
  EXPECT_TRUE(filler.crowds_others());
  EXPECT_FALSE(filler.overdrawn());
  filler.grow(held, 100);
  EXPECT_TRUE(filler.overdrawn());
  EXPECT_FALSE(same_route.overdrawn());
  filler.grow(held, 500);
  EXPECT_TRUE(same_route.overdrawn());
  EXPECT_FALSE(unrelated.overdrawn());
  EXPECT_FALSE(unrelated.crowds_others());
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
