#include "plugins/lib/journal/stalled_lanes.hpp"

#include <gtest/gtest.h>

#include "../core/runtime/fakes.hpp"

namespace eddy::journal {
namespace {

struct StalledLanes : testing::Test {
  void wait(int seconds) const {
    for (int i = 0; i < seconds; ++i) lanes->tick();
  }

  plugin::fakes::manual_scheduler loop;
  bool output_down = false;
  std::shared_ptr<backoff_count> outside = std::make_shared<backoff_count>(loop, [] {});
  std::shared_ptr<stalled_lanes> lanes =
      std::make_shared<stalled_lanes>(loop, outside, [this] { return output_down; });
};

TEST_F(StalledLanes, ALaneThatFinishesNothingLeavesTheWindowUntilItDoes) {
  for (const std::uint64_t lane : {1U, 1U, 2U, 2U}) lanes->enter(lane);
  wait(1);
  EXPECT_FALSE(lanes->leave(2));
  wait(1);
  lanes->enter(1);
  EXPECT_TRUE(lanes->is_stalled(1));
  EXPECT_FALSE(lanes->is_stalled(2));
  EXPECT_EQ(outside->size(), 3);

  EXPECT_TRUE(lanes->leave(1));
  EXPECT_FALSE(lanes->is_stalled(1));
  EXPECT_TRUE(lanes->has_entries(1));
  EXPECT_EQ(outside->size(), 0);
}

TEST_F(StalledLanes, NoneStallsWhileTheWindowHasRoomOrTheOnlyOutputIsDown) {
  lanes->enter(1);
  lanes->reading = true;
  wait(5);
  lanes->reading = false;
  output_down = true;
  wait(5);
  EXPECT_FALSE(lanes->is_stalled(1));
  output_down = false;
  wait(1);
  EXPECT_TRUE(lanes->is_stalled(1));
}

TEST_F(StalledLanes, ALaneThatIsOnlySlowStallsOnce) {
  for (int i = 0; i < 10; ++i) lanes->enter(1);
  int stalls = 0;
  for (int i = 0; i < 9; ++i) {
    wait(3);
    stalls += lanes->leave(1) ? 1 : 0;
  }
  EXPECT_EQ(stalls, 1);
}

}  // namespace
}  // namespace eddy::journal
