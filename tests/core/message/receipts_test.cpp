#include "core/message/receipts.hpp"

#include <array>
#include <vector>

#include <gtest/gtest.h>

namespace eddy {
namespace {

using list = std::vector<std::size_t>;

constexpr std::array<std::size_t, 1> second_only{1};

void mark_first(const receipts& some, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) some[i].mark_delivered();
}

TEST(Receipts, EachBranchHasItsOwnAndKeepsThem) {
  const receipts top{2};
  mark_first(top.branch(0).branch(1), 2);
  EXPECT_TRUE(top.branch(0).branch(1).all_delivered());
  EXPECT_FALSE(top.branch(0).all_delivered());
  EXPECT_FALSE(top.branch(1).branch(0).all_delivered());
}

TEST(Receipts, APartSpeaksOnlyForItsMessages) {
  const receipts top{2};
  mark_first(top.part(second_only), 1);
  EXPECT_FALSE(top[0].delivered());
  EXPECT_TRUE(top[1].delivered());
}

TEST(Receipts, AFamilyMayBeDeliveredInParts) {
  const receipts top{2};
  const auto shared = top.shared_by(3);
  for (int twice = 0; twice < 2; ++twice) mark_first(shared.part(list{0, 2}).branch(1), 2);
  mark_first(shared.part(second_only).branch(0), 1);
  EXPECT_FALSE(top.branch(1)[0].delivered() || top.branch(1)[1].delivered());
  mark_first(shared.part(second_only).branch(1), 1);
  EXPECT_TRUE(top.branch(1).all_delivered());
}

TEST(Receipts, AFamilyIsDeliveredOnlyWithAllItsMessages) {
  const receipts top{4};
  // The first was split, the second was deleted, and the last two were joined.
  const auto made = top.traced(list{0, 1, 2, 2}, list{0, 0, 2});
  mark_first(made.part(list{0, 2}), 2);
  EXPECT_FALSE(top[0].delivered() || top[1].delivered());
  EXPECT_TRUE(top[2].delivered() && top[3].delivered());
}

TEST(Receipts, AFamilyLacksItsReceiptIfOneSentMessageDoes) {
  const receipts top{2};
  top[0].mark_delivered();
  EXPECT_FALSE(top.traced(list{0, 0}, list{0}).all_delivered());
  EXPECT_TRUE(top.traced(list{0, 1}, list{0, 0}).all_delivered());
}

TEST(Receipts, OnePieceDoesNotSpeakForItsFamilyAfterMoreProcessors) {
  const receipts top{1};
  mark_first(top.shared_by(2).traced(list{0, 1}, list{0, 1}).part(second_only), 1);
  EXPECT_FALSE(top.all_delivered());
}

TEST(Receipts, NoneMeansThatNothingIsDelivered) {
  EXPECT_FALSE(receipts{}.all_delivered());
  receipts joined{1};
  mark_first(joined, 1);
  joined.append({}, 1);
  EXPECT_FALSE(joined.all_delivered());
}

}  // namespace
}  // namespace eddy
