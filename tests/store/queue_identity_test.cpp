#include "store/queue_identity.hpp"

#include <gtest/gtest.h>

namespace eddy::store::identity_test {
namespace {

queue_identity stored() { return {"orders", "spool", "before", "after", "route"}; }

TEST(QueueIdentity, RanksTheSameRouteAboveTheSameName) {
  auto renamed = stored();
  renamed.component = "other";
  auto redirected = stored();
  redirected.route = "new url";
  EXPECT_GT(stored().match_score(stored()), renamed.match_score(stored()));
  EXPECT_GT(renamed.match_score(stored()), redirected.match_score(stored()));
  EXPECT_GT(redirected.match_score(stored()), 0);
}

TEST(QueueIdentity, NeverMatchesAnotherPipeline) {
  auto other = stored();
  other.pipeline = "refunds";
  EXPECT_EQ(other.match_score(stored()), 0);
}

TEST(QueueIdentity, NeedsTheNameOrTheRoute) {
  const queue_identity other{"orders", "other", "before", "after", "new url", true};
  EXPECT_EQ(other.match_score(stored()), 0);
}

TEST(QueueIdentity, OnlyALabelSurvivesAChangeToLaterProcessors) {
  queue_identity edited{"orders", "spool", "before", "new mapping", "new route"};
  EXPECT_EQ(edited.match_score(stored()), 0);
  edited.named = true;
  EXPECT_GT(edited.match_score(stored()), 0);
}

TEST(QueueIdentity, RefusesEntriesThatCouldSkipAMovedProcessor) {
  const queue_identity moved{"orders", "spool", "with redaction", "without", "new route", true};
  EXPECT_EQ(moved.match_score(stored()), 0);
}

TEST(QueueIdentity, ATestRunMatchesOnlyItself) {
  auto first = stored();
  first.named = true;
  auto second = first;
  auto lookalike = first;
  first.isolate_for_test("1");
  second.isolate_for_test("2");
  lookalike.pipeline = first.pipeline;

  EXPECT_TRUE(first.is_test());
  EXPECT_FALSE(lookalike.is_test());
  EXPECT_GT(first.match_score(first), 0);
  for (const auto& other : {stored(), second, lookalike}) {
    EXPECT_EQ(first.match_score(other), 0);
    EXPECT_EQ(other.match_score(first), 0);
  }
}

}  // namespace
}  // namespace eddy::store::identity_test
