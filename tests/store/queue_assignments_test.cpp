#include "store/queue_assignments.hpp"

#include <gmock/gmock.h>

#include "channels.hpp"

namespace eddy::store::assignments_test {
namespace {

struct QueueAssignments : testing::Test {
  journal::channel_ref join(queue_identity identity, const int& deployment) {
    auto chan = make_channel(meters, std::move(identity), &deployment);
    assignments.add(chan);
    return chan;
  }

  journal::channel_ref join_and_fetch(queue_identity identity, const int& deployment) {
    auto chan = join(std::move(identity), deployment);
    assignments.assign_generation(*chan);
    assignments.hand_over();
    return chan;
  }

  queue_assignments::queue& add_queue(std::int64_t id, queue_identity identity) {
    return assignments.queues[id] = {{id, std::move(identity)}};
  }

  metrics::registry meters;
  queue_assignments assignments;
  queue_assignments::queue& queue = add_queue(1, identity_named("spool"));
  int old_deployment = 0;
  int new_deployment = 0;
};

TEST_F(QueueAssignments, AChannelClaimsOnJoiningButOwnsOnlyOnceItFetches) {
  EXPECT_FALSE(assignments.is_claimed(queue));
  const auto chan = join(identity_named("spool"), old_deployment);
  EXPECT_TRUE(assignments.is_claimed(queue));
  EXPECT_EQ(assignments.owner_of(queue), nullptr);
  assignments.assign_generation(*chan);
  EXPECT_EQ(assignments.owner_of(queue), chan.get());
}

TEST_F(QueueAssignments, TheBestMatchWinsWithinADeployment) {
  join_and_fetch(identity_named("renamed"), old_deployment);
  const auto exact = join_and_fetch(identity_named("spool"), old_deployment);
  join_and_fetch(identity_named("spool", "new url"), old_deployment);
  EXPECT_EQ(queue.reader, exact.get());
}

TEST_F(QueueAssignments, ALaterDeploymentWinsOverABetterMatch) {
  join_and_fetch(identity_named("spool"), old_deployment);
  const auto later = join_and_fetch(identity_named("spool", "new url"), new_deployment);
  EXPECT_EQ(queue.reader, later.get());
}

TEST_F(QueueAssignments, TheOldReaderKeepsAQueueThatNoNewChannelMatches) {
  const auto old = join_and_fetch(identity_named("spool"), old_deployment);
  join_and_fetch(identity_named("other", "new url"), new_deployment);
  EXPECT_EQ(queue.reader, old.get());
  EXPECT_FALSE(*queue.revocation);
}

TEST_F(QueueAssignments, ALateFetchDoesNotPromoteAnOldDeployment) {
  const auto early = join_and_fetch(identity_named("other", "other route"), old_deployment);
  const auto newer = join_and_fetch(identity_named("spool"), new_deployment);
  const auto late = join_and_fetch(identity_named("spool"), old_deployment);
  EXPECT_EQ(late->generation, early->generation);
  EXPECT_EQ(queue.reader, newer.get());
}

TEST_F(QueueAssignments, HandsOverOnlyAfterTheRevokedLeasesEnd) {
  const auto old = join_and_fetch(identity_named("spool"), old_deployment);
  const auto old_revocation = queue.revocation;
  queue.leased = 1;
  queue.cursor = 7;
  queue.may_have_more = false;

  const auto next = join_and_fetch(identity_named("spool"), new_deployment);
  EXPECT_TRUE(*old_revocation);
  EXPECT_EQ(queue.reader, old.get());

  queue.leased = 0;
  assignments.hand_over();
  EXPECT_EQ(queue.reader, next.get());
  EXPECT_EQ(queue.cursor, 0);
  EXPECT_TRUE(queue.may_have_more);
  EXPECT_FALSE(*queue.revocation);
  EXPECT_TRUE(*old_revocation);
}

TEST_F(QueueAssignments, TheOldReaderStartsOverIfItsSuccessorLeavesFirst) {
  const auto old = join_and_fetch(identity_named("spool"), old_deployment);
  queue.leased = 1;
  queue.cursor = 7;
  assignments.remove(*join_and_fetch(identity_named("spool"), new_deployment));
  queue.leased = 0;
  assignments.hand_over();
  EXPECT_EQ(queue.reader, old.get());
  EXPECT_EQ(queue.cursor, 0);
  EXPECT_FALSE(*queue.revocation);
}

TEST_F(QueueAssignments, AReaderThatLeavesForfeitsItsLeases) {
  const auto old = join_and_fetch(identity_named("spool"), old_deployment);
  queue.leased = 3;
  const auto next = join_and_fetch(identity_named("spool"), new_deployment);
  assignments.remove(*old);
  assignments.hand_over();
  EXPECT_EQ(queue.reader, next.get());
  EXPECT_EQ(queue.leased, 0);
}

TEST_F(QueueAssignments, AStoppedChannelsQueueStaysClaimedUntilItsPipelineRunsAgain) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  chan->stopped = true;
  assignments.remove(*chan);
  EXPECT_TRUE(assignments.is_claimed(queue));

  join({.pipeline = "refunds"}, new_deployment);
  EXPECT_TRUE(assignments.is_claimed(queue));
  join(identity_named("other", "new url"), new_deployment);
  EXPECT_FALSE(assignments.is_claimed(queue));
}

TEST_F(QueueAssignments, ARetiredChannelLeavesItsQueueUnclaimed) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  chan->ends_when_empty = chan->retired = true;
  assignments.remove(*chan);
  EXPECT_FALSE(assignments.is_claimed(queue));
}

TEST_F(QueueAssignments, ATestQueueIsFinishedOnceItsChannelLeaves) {
  auto identity = identity_named("spool");
  identity.isolate_for_test("1");
  add_queue(2, identity);
  const auto chan = join(identity, old_deployment);
  EXPECT_THAT(assignments.finished_test_queues(), testing::IsEmpty());
  assignments.remove(*chan);
  EXPECT_THAT(assignments.finished_test_queues(), testing::ElementsAre(2));
}

TEST_F(QueueAssignments, RecountingKeepsTheReaderAndItsLeases) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  queue.leased = 2;
  queue.cursor = 7;
  queue.may_have_more = false;
  assignments.recount({{.id = 1, .identity = identity_named("spool"), .due = 5}});
  EXPECT_EQ(queue.due, 5);
  EXPECT_TRUE(queue.may_have_more);
  EXPECT_EQ(queue.reader, chan.get());
  EXPECT_EQ(queue.leased, 2);
  EXPECT_EQ(queue.cursor, 7);
}

TEST_F(QueueAssignments, TheByteLimitCoversEveryQueueOfOnePipeline) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  chan->max_bytes = 100;
  queue.bytes = 60;
  auto& unclaimed = add_queue(2, identity_named("other", "other route"));
  unclaimed.bytes = 39;
  add_queue(3, {.pipeline = "refunds"}).bytes = 1000;
  assignments.update_channels(nullptr);
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
  EXPECT_EQ(gauge(meters, "bytes"), 60);

  unclaimed.bytes = 40;
  assignments.update_channels(nullptr);
  EXPECT_THAT(chan->full_reason.load(), testing::HasSubstr("limits.max_journal_bytes"));
}

TEST_F(QueueAssignments, AWriteBlockerFillsAChannelUntilItClears) {
  const auto chan = join(identity_named("spool"), old_deployment);
  assignments.update_channels("disk full");
  EXPECT_STREQ(chan->full_reason.load(), "disk full");
  assignments.update_channels(nullptr);
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
}

}  // namespace
}  // namespace eddy::store::assignments_test
