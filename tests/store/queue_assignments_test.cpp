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
    settle();
    return chan;
  }

  void settle() {
    affected.clear();
    assignments.settle(affected);
  }

  queue_assignments::queue& add_queue(std::int64_t id, const queue_identity& identity) {
    return assignments.find_or_add(id, identity);
  }

  std::shared_ptr<std::atomic<bool>> add_lease() {
    return queue.leases[7] = std::make_shared<std::atomic<bool>>(false);
  }

  void end_leases() {
    queue.leases.clear();
    assignments.touch(queue.id);
    settle();
  }

  std::set<channel*> affected;
  metrics::registry meters;
  queue_assignments assignments;
  queue_assignments::queue& queue = add_queue(1, identity_named("spool"));
  int old_deployment = 0;
  int new_deployment = 0;
};

TEST_F(QueueAssignments, AChannelClaimsOnJoiningButOwnsOnlyOnceItFetches) {
  EXPECT_FALSE(queue.is_claimed());
  const auto chan = join(identity_named("spool"), old_deployment);
  EXPECT_TRUE(queue.is_claimed());
  EXPECT_EQ(queue.owner, nullptr);
  assignments.assign_generation(*chan);
  EXPECT_EQ(queue.owner, chan.get());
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
  EXPECT_FALSE(queue.revoked);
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
  const auto old_revocation = add_lease();
  queue.cursor = 7;
  queue.may_have_more = false;

  const auto next = join_and_fetch(identity_named("spool"), new_deployment);
  EXPECT_TRUE(*old_revocation);
  EXPECT_EQ(queue.reader, old.get());

  end_leases();
  EXPECT_EQ(queue.reader, next.get());
  EXPECT_EQ(queue.cursor, 0);
  EXPECT_TRUE(queue.may_have_more);
  EXPECT_FALSE(queue.revoked);
  EXPECT_TRUE(*old_revocation);
}

TEST_F(QueueAssignments, TheOldReaderStartsOverIfItsSuccessorLeavesFirst) {
  const auto old = join_and_fetch(identity_named("spool"), old_deployment);
  add_lease();
  queue.cursor = 7;
  assignments.remove(*join_and_fetch(identity_named("spool"), new_deployment));
  end_leases();
  EXPECT_EQ(queue.reader, old.get());
  EXPECT_EQ(queue.cursor, 0);
  EXPECT_FALSE(queue.revoked);
}

TEST_F(QueueAssignments, AReaderThatLeavesForfeitsItsLeases) {
  const auto old = join_and_fetch(identity_named("spool"), old_deployment);
  add_lease();
  const auto next = join_and_fetch(identity_named("spool"), new_deployment);
  assignments.remove(*old);
  settle();
  EXPECT_EQ(queue.reader, next.get());
  EXPECT_TRUE(queue.leases.empty());
}

TEST_F(QueueAssignments, AStoppedChannelsQueueStaysClaimedUntilItsPipelineRunsAgain) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  assignments.stop(*chan);
  assignments.remove(*chan);
  EXPECT_TRUE(queue.is_claimed());

  join({.pipeline = "refunds"}, new_deployment);
  EXPECT_TRUE(queue.is_claimed());
  join(identity_named("other", "new url"), new_deployment);
  EXPECT_FALSE(queue.is_claimed());
}

TEST_F(QueueAssignments, ARetiredChannelLeavesItsQueueUnclaimed) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  chan->ends_when_empty = chan->retired = true;
  assignments.remove(*chan);
  EXPECT_FALSE(queue.is_claimed());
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
  add_lease();
  queue.cursor = 7;
  queue.may_have_more = false;
  assignments.recount({{{.due = 5}, 1, identity_named("spool")}});
  EXPECT_EQ(queue.due, 5);
  EXPECT_TRUE(queue.may_have_more);
  EXPECT_EQ(queue.reader, chan.get());
  EXPECT_EQ(queue.leases.size(), 1U);
  EXPECT_EQ(queue.cursor, 7);
}

TEST_F(QueueAssignments, AQueueThatReusesAnIdIsNotReadByTheOldOnesReader) {
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  chan->queue = 1;
  assignments.recount({{{.due = 5}, 1, {.pipeline = "refunds"}}});
  settle();
  EXPECT_EQ(assignments.queues.at(1).reader, nullptr);
  EXPECT_FALSE(chan->queue);
}

TEST_F(QueueAssignments, TheByteLimitCoversEveryQueueOfOnePipeline) {
  const auto chan = make_channel(meters, identity_named("spool"), &old_deployment);
  chan->max_bytes = 100;
  assignments.add(chan);
  assignments.assign_generation(*chan);
  assignments.set_totals(queue, {.bytes = 60});
  auto& unclaimed = add_queue(2, identity_named("other", "other route"));
  assignments.set_totals(unclaimed, {.bytes = 39});
  assignments.set_totals(add_queue(3, {.pipeline = "refunds"}), {.bytes = 1000});
  settle();
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
  EXPECT_EQ(gauge(meters, "bytes"), 60);

  assignments.set_totals(unclaimed, {.bytes = 40});
  EXPECT_THAT(chan->full_reason.load(), testing::HasSubstr("limits.max_journal_bytes"));
  assignments.set_totals(unclaimed, {.bytes = 39});
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
}

TEST_F(QueueAssignments, AChangeToOneQueueOfManyConcernsOnlyItsReader) {
  for (int id = 2; id < 100; ++id) {
    const auto identity = identity_named(std::to_string(id), std::to_string(id));
    add_queue(id, identity);
    join_and_fetch(identity, old_deployment);
  }
  const auto chan = join_and_fetch(identity_named("spool"), old_deployment);
  assignments.set_totals(queue, {.due = 1, .bytes = 50});
  settle();
  EXPECT_THAT(affected, testing::ElementsAre(chan.get()));
}

TEST_F(QueueAssignments, AWriteBlockerFillsAChannelUntilItClears) {
  const auto chan = join(identity_named("spool"), old_deployment);
  assignments.set_write_blocker("disk full");
  EXPECT_STREQ(chan->full_reason.load(), "disk full");
  assignments.set_write_blocker(nullptr);
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
}

}  // namespace
}  // namespace eddy::store::assignments_test
