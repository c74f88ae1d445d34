#include "core/base/fair_budget.hpp"

#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace eddy {
namespace {

struct FairBudget : testing::Test {
  /// Takes `step` at a time until it is refused, and returns the total.
  std::size_t fill(budget_user user, std::size_t step = 100) {
    std::size_t total = 0;
    for (; take(user, step); total += step) {
    }
    return total;
  }

  bool take(budget_user user, std::size_t amount) {
    fair_budget::reservation next{budget, user};
    if (!next.try_grow(amount, size)) return false;
    held.push_back(std::move(next));
    return true;
  }

  void release(budget_user user) {
    std::erase_if(held, [user](const auto& one) { return one.user() == user; });
  }

  budget_size size{.limit = 16'000, .reserve = 4000, .small = 10};
  fair_budget budget;
  std::vector<fair_budget::reservation> held;
};

TEST_F(FairBudget, ASoleUserGetsTheWholeLimitAndNoMore) { EXPECT_EQ(fill({1, 1}), 16'000U); }

TEST_F(FairBudget, OneClientOfManyRoutesLeavesRoomForAnotherClient) {
  for (std::uint32_t route = 1; route <= 50; ++route) fill({route, 1});
  EXPECT_EQ(budget.used(), 18'000U);
  EXPECT_EQ(fill({1, 2}), 1000U);
}

TEST_F(FairBudget, ManyClientsOfOneRouteLeaveRoomForAnotherRoute) {
  for (std::uint32_t client = 1; client <= 1000; ++client) take({1, client}, 100);
  EXPECT_EQ(budget.used(), 19'000U);
  EXPECT_TRUE(take({2, 5000}, 1000));
  EXPECT_FALSE(take({3, 5001}, 100));
}

TEST_F(FairBudget, ASmallReservationPassesTheLargeOnesOfItsOwnUser) {
  fill({1, 1});
  EXPECT_EQ(fill({1, 1}, 10), 1000U);
}

TEST_F(FairBudget, FreedRoomGoesToTheUserWhoBorrowed) {
  fill({1, 1});
  EXPECT_EQ(fill({2, 2}), 4000U);
  held.erase(held.begin() + 100, held.begin() + 140);
  EXPECT_FALSE(take({1, 1}, 100));
  release({2, 2});
  EXPECT_EQ(fill({1, 1}), 4000U);
}

TEST_F(FairBudget, WhatCouldNotBeRefusedDoesNotCloseTheReserve) {
  held.emplace_back(budget, budget_user{1, 1}).grow(100'000, size);
  EXPECT_FALSE(budget.has_room({1, 1}, 100, size));
  EXPECT_TRUE(budget.has_room({2, 2}, 100, size));
  EXPECT_EQ(fill({2, 2}), 4000U);
  release({2, 2});
  EXPECT_EQ(fill({3, 3}), 4000U);
}

TEST_F(FairBudget, WorkWithoutACallerNeverBorrows) { EXPECT_EQ(fill({}, 10), 16'000U); }

TEST_F(FairBudget, AReservationCanMoveToAnotherRoute) {
  ASSERT_TRUE(take({1, 1}, 16'000));
  held.back().reassign({2, 1}, size);
  EXPECT_TRUE(budget.standing_of({1, 1}, size).route_within);
  EXPECT_FALSE(budget.standing_of({2, 1}, size).any());
}

TEST_F(FairBudget, ThreadsGiveEverythingBack) {
  const auto work = [this](std::uint32_t id) {
    for (int i = 0; i < 2000; ++i) {
      fair_budget::reservation one{budget, {id % 2 + 1, id}};
      while (one.try_grow(1500, size)) EXPECT_LE(budget.used(), 20'000U);
      one.shrink(one.amount() / 2);
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::uint32_t id = 1; id <= 4; ++id) threads.emplace_back(work, id);
  }
  EXPECT_EQ(budget.used(), 0U);
  EXPECT_TRUE(budget.standing_of({1, 1}, {}).both());
}

}  // namespace
}  // namespace eddy
