#include "plugins/lib/journal/stalled_lanes.hpp"

#include <gtest/gtest.h>

#include "../core/runtime/fakes.hpp"

namespace eddy::journal {
namespace {

struct StalledLanes : testing::Test {
  plugin::fakes::manual_scheduler loop;
  std::shared_ptr<backoff_count> outside = std::make_shared<backoff_count>(loop, [] {});
  stalled_lanes lanes{outside, true};
  error cause{fault::timeout, "no answer"};
  retry_notice lasting{.cause = cause, .attempts = 4};
};

TEST_F(StalledLanes, ALaneLeavesTheWindowUntilItsFailingEntryEnds) {
  auto failing = lanes.enter(1);
  auto behind = lanes.enter(1);
  lanes.enter(2);
  lanes.note_retry(failing, lasting);
  lanes.note_retry(failing, lasting);
  lanes.enter(1);
  EXPECT_TRUE(lanes.is_stalled(1));
  EXPECT_FALSE(lanes.is_stalled(2));
  EXPECT_EQ(outside->size(), 3);

  lanes.leave(behind);
  EXPECT_EQ(outside->size(), 2);
  lanes.leave(failing);
  EXPECT_FALSE(lanes.is_stalled(1));
  EXPECT_TRUE(lanes.has_entries(1));
  EXPECT_EQ(outside->size(), 0);
}

TEST_F(StalledLanes, NeitherABriefFailureNorAnOutageOfTheOnlyOutputStallsALane) {
  auto entry = lanes.enter(1);
  lanes.note_retry(entry, {.cause = cause, .attempts = 3});
  lasting.output_down = true;
  lanes.note_retry(entry, lasting);
  EXPECT_FALSE(lanes.is_stalled(1));
}

TEST_F(StalledLanes, ADestinationThatIsAlreadyDownStallsALaneAtOnce) {
  auto entry = lanes.enter(1);
  lanes.note_retry(entry, {.cause = cause});
  EXPECT_TRUE(lanes.is_stalled(1));
}

TEST_F(StalledLanes, ARetryOfAnEntryThatHasEndedIsIgnored) {
  auto entry = lanes.enter(1);
  lanes.leave(entry);
  lanes.note_retry(entry, lasting);
  EXPECT_FALSE(lanes.has_entries(1));
  EXPECT_EQ(outside->size(), 0);
}

}  // namespace
}  // namespace eddy::journal
