#include "core/message/receipts.hpp"

#include <array>

#include <gtest/gtest.h>

namespace eddy {
namespace {

constexpr std::array<std::size_t, 1> second_only{1};

TEST(Receipts, EachBranchHasItsOwnAndKeepsThem) {
  const receipts top{2};
  top.branch(0).branch(1).mark_all_delivered();
  EXPECT_TRUE(top.branch(0).branch(1).all_delivered());
  EXPECT_FALSE(top.branch(0).all_delivered());
  EXPECT_FALSE(top.branch(1).branch(0).all_delivered());
}

TEST(Receipts, APartSpeaksOnlyForItsMessages) {
  const receipts top{2};
  top.part(second_only, 2).mark_all_delivered();
  EXPECT_FALSE(top[0].delivered());
  EXPECT_TRUE(top[1].delivered());
}

TEST(Receipts, PooledOnesGoOnlyWithTheWholeDelivery) {
  receipts top{2};
  top.pool();
  EXPECT_TRUE(top.part(second_only, 2).empty());
  top.part(std::array<std::size_t, 3>{0, 1, 2}, 3).mark_all_delivered();
  EXPECT_TRUE(top.all_delivered());
}

TEST(Receipts, NoneMeansThatNothingIsDelivered) {
  EXPECT_FALSE(receipts{}.all_delivered());
  receipts joined{1};
  joined.mark_all_delivered();
  joined.append({}, 1);
  EXPECT_TRUE(joined.match(2));
  EXPECT_FALSE(joined.all_delivered());
}

TEST(Receipts, OnePooledMemberPoolsTheBatch) {
  receipts pooled{1};
  pooled.pool();
  receipts joined{1};
  joined.append(pooled, 1);
  EXPECT_FALSE(joined.match(2));
}

}  // namespace
}  // namespace eddy
