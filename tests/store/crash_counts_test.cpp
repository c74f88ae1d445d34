#include "store/crash_counts.hpp"

#include <gtest/gtest.h>

#include "temp_dir.hpp"

namespace eddy::store::crash_counts_test {
namespace {

using namespace std::chrono_literals;

struct CrashCounts : testing::Test {
  bool start(std::int64_t key, duration elapsed = {}, bool behind_others = false) {
    return counts->try_start(key, behind_others, instant{} + elapsed);
  }

  void crash() {
    counts->flush();
    counts.emplace(dir / "leases");
  }

  void make_suspects() {
    for (int run = 0; run < 2; ++run) {
      for (const auto key : {1, 2, 3}) ASSERT_TRUE(start(key));
      crash();
    }
  }

  temp_dir dir;
  std::optional<crash_counts> counts{dir / "leases"};
};

TEST_F(CrashCounts, TheThirdCrashBlamesOnlyTheMessageInFlight) {
  make_suspects();
  EXPECT_TRUE(start(1));
  EXPECT_FALSE(start(2));
  counts->finish(1);
  EXPECT_TRUE(start(2));
  EXPECT_FALSE(start(3));
  EXPECT_TRUE(start(4));
  crash();
  for (const auto key : {1, 2, 3, 4}) EXPECT_EQ(counts->is_blamed(key), key == 2) << key;
}

TEST_F(CrashCounts, AnOutageBlamesNobody) {
  for (int run = 0; run < 20; ++run) {
    ASSERT_TRUE(start(1));
    counts->clear(1);
    EXPECT_EQ(start(2, {}, true), run < 2);
    crash();
    ASSERT_FALSE(counts->is_blamed(1) || counts->is_blamed(2));
  }
}

TEST_F(CrashCounts, ASlowSuspectHoldsUpTheOthersOnlyForAWhile) {
  make_suspects();
  EXPECT_TRUE(start(1));
  EXPECT_TRUE(start(2, 5s));
  EXPECT_FALSE(start(3, 5s));
  crash();
  EXPECT_FALSE(counts->is_blamed(1) || counts->is_blamed(2));

  EXPECT_TRUE(start(1));
  EXPECT_FALSE(start(2, 5s));
  crash();
  EXPECT_TRUE(counts->is_blamed(1));
}

}  // namespace
}  // namespace eddy::store::crash_counts_test
