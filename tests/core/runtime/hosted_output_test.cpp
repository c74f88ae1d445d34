#include "core/runtime/hosted_output.hpp"

#include <deque>

#include <gtest/gtest.h>

#include "core/message/backlog_entry.hpp"
#include "fakes.hpp"

namespace eddy::plugin::output_tests {
namespace {

using fakes::batch_of;
using fakes::result_of;
using fakes::strings;
using fakes::text_of;

/// The writes that an output has been asked for. The test decides how each one ends.
struct write_log {
  strings bodies;
  std::deque<promise<outcome>> outcomes;
};

struct manual_output final : output {
  manual_output(write_log& to, std::size_t in_order) : writes{&to}, window{in_order} {}

  output_traits traits() const override { return {.ordered_window = window}; }

  future<outcome> write(delivery job, const output_host& /*here*/) override {
    if (text_of(job.messages) == "throw") throw std::runtime_error{"broken"};
    writes->bodies.push_back(text_of(job.messages));
    return writes->outcomes.emplace_back().get_future();
  }

  write_log* writes;
  std::size_t window;
};

struct HostedOutput : testing::Test, child_outputs {
  HostedOutput() { start(1); }

  void start(std::size_t window) {
    hosted.reset();
    plan = plan_for<output>({.label = "sink"}, manual_output{writes, window});
    hosted.emplace(plan, loop, pipeline, *this, std::bind_front(&HostedOutput::set_aside, this));
  }

  future<void> set_aside(const delivery& job, const error& /*cause*/, const host& /*here*/,
                         const branch_list& /*branches*/) {
    dead_letters.push_back(text_of(job.messages));
    co_return;
  }

  future<outcome> send(std::size_t /*child*/, delivery /*job*/) override {
    throw std::logic_error{"the output has no children"};
  }

  static std::shared_ptr<exchange> from_input(std::uint64_t lane = 0) {
    auto origin = std::make_shared<exchange>();
    origin->lane = lane;
    return origin;
  }

  static std::shared_ptr<exchange> from_caller() {
    auto origin = std::make_shared<exchange>();
    origin->from = sender::caller;
    return origin;
  }

  static delivery job_of(const strings& bodies, const std::shared_ptr<exchange>& origin) {
    return {.origin = origin, .messages = batch_of(bodies, origin)};
  }

  static void mark_errored(message& one) {
    one.error = std::make_shared<const error>(fault::delivery, "a processor failed");
  }

  future<outcome> write(const std::string& body,
                        const std::shared_ptr<exchange>& origin = from_input()) {
    return hosted->write(job_of({body}, origin));
  }

  /// Ends a write with a result for each of its messages.
  void end_each(std::size_t index, const std::vector<std::optional<fault>>& kinds) {
    message_failures failures;
    for (const auto kind : kinds) {
      failures.push_back(kind ? std::make_shared<error>(*kind, "no") : nullptr);
    }
    writes.outcomes.at(index).set(outcome::of_each(std::move(failures)));
  }

  void succeed(std::size_t index) { writes.outcomes.at(index).set(outcome{}); }
  void fail_with(std::size_t index, fault kind) {
    writes.outcomes.at(index).set(outcome::failed({kind, "no"}));
  }

  fakes::manual_scheduler loop;
  pipeline_context pipeline;
  write_log writes;
  strings dead_letters;
  output_plan plan;
  std::optional<hosted_output> hosted;
};

TEST_F(HostedOutput, ALaneStartsInOrderAndWithinTheWindow) {
  start(2);
  const auto a = write("a");
  const auto b = write("b");
  const auto c = write("c");
  EXPECT_EQ(writes.bodies, (strings{"a", "b"}));
  succeed(0);
  EXPECT_EQ(writes.bodies, (strings{"a", "b", "c"}));
  EXPECT_TRUE(a.ready());
  EXPECT_FALSE(b.ready());
  succeed(1);
  succeed(2);
  EXPECT_TRUE(b.ready() && c.ready());
}

TEST_F(HostedOutput, ATemporaryFailureIsRetriedFirstAndHoldsUpOnlyItsLane) {
  auto a = write("a");
  auto b = write("b");
  fail_with(0, fault::delivery);
  auto other = write("other", from_input(1));
  succeed(1);
  EXPECT_FALSE(result_of(std::move(other)).failure);
  EXPECT_EQ(writes.bodies, (strings{"a", "other"}));
  EXPECT_FALSE(a.ready());

  loop.fire_timers();
  EXPECT_EQ(writes.bodies, (strings{"a", "other", "a"}));
  succeed(2);
  succeed(3);
  EXPECT_EQ(writes.bodies.back(), "b");
  EXPECT_FALSE(result_of(std::move(a)).failure);
  EXPECT_FALSE(result_of(std::move(b)).failure);
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, DeliveriesThatFailOutOfOrderAreRetriedInOrder) {
  start(2);
  const auto a = write("a");
  const auto b = write("b");
  fail_with(1, fault::delivery);
  fail_with(0, fault::delivery);
  loop.fire_timers();
  EXPECT_EQ(writes.bodies, (strings{"a", "b", "a", "b"}));
  succeed(2);
  succeed(3);
}

TEST_F(HostedOutput, APermanentFailureIsSetAsideOnceAndItsLaneGoesOn) {
  auto a = write("a");
  const auto b = write("b");
  fail_with(0, fault::refused);
  succeed(1);
  EXPECT_EQ(result_of(std::move(a)).failure.value().state, disposal::set_aside);
  EXPECT_EQ(writes.bodies, (strings{"a", "b"}));
  EXPECT_EQ(dead_letters, strings{"a"});
  EXPECT_FALSE(loop.has_timers());
}

TEST_F(HostedOutput, WhatIsAlreadySetAsideIsNeitherRetriedNorSetAsideAgain) {
  auto a = write("a");
  error cause{fault::delivery, "no"};
  cause.state = disposal::set_aside;
  writes.outcomes.front().set(outcome::failed(cause));
  EXPECT_TRUE(result_of(std::move(a)).failure);
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, WithoutRetriesATemporaryFailureIsSetAside) {
  const auto origin = from_input();
  origin->on_failure.retries = false;
  auto a = write("a", origin);
  fail_with(0, fault::delivery);
  EXPECT_EQ(result_of(std::move(a)).failure.value().state, disposal::set_aside);
  EXPECT_EQ(dead_letters, strings{"a"});
}

TEST_F(HostedOutput, AnInputThatKeepsFailuresGetsThemBack) {
  const auto origin = from_input();
  origin->on_failure.owner = failure_owner::input;
  auto a = write("a", origin);
  fail_with(0, fault::refused);
  EXPECT_EQ(result_of(std::move(a)).failure.value().state, disposal::open);
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, AFailureIsLeftToAParentThatRecovers) {
  auto job = job_of({"a"}, from_input());
  job.parent_recovers = true;
  auto a = hosted->write(std::move(job));
  fail_with(0, fault::delivery);
  EXPECT_TRUE(result_of(std::move(a)).failure);
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, AnErroredMessageFromAnInputIsSplitFromItsBatch) {
  auto job = job_of({"a", "bad", "c"}, from_input());
  mark_errored(job.messages[1]);
  auto writing = hosted->write(std::move(job));
  EXPECT_FALSE(writing.ready());
  succeed(0);
  EXPECT_EQ(result_of(std::move(writing)).failure.value().state, disposal::set_aside);
  EXPECT_EQ(writes.bodies, strings{"a,c"});
  EXPECT_EQ(dead_letters, strings{"bad"});
}

TEST_F(HostedOutput, AnErroredMessageFromACallerFailsItsWholeBatchForGood) {
  auto job = job_of({"a", "bad"}, from_caller());
  mark_errored(job.messages[1]);
  EXPECT_TRUE(result_of(hosted->write(std::move(job))).failure.value().permanent());
  EXPECT_TRUE(writes.bodies.empty());
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, RevocationEndsRetriesAndEmptiesTheQueue) {
  const auto revocation = std::make_shared<std::atomic<bool>>(false);
  const auto origin = from_input();
  origin->revocation = revocation;
  auto a = write("a", origin);
  auto b = write("b", origin);
  fail_with(0, fault::delivery);
  *revocation = true;
  loop.fire_timers();
  EXPECT_EQ(result_of(std::move(a)).failure.value().kind, fault::unavailable);
  EXPECT_EQ(result_of(std::move(b)).failure.value().kind, fault::unavailable);
  EXPECT_EQ(writes.bodies, strings{"a"});
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, CallersAreNeitherQueuedNorRetried) {
  auto a = write("a", from_caller());
  auto b = write("b", from_caller());
  EXPECT_EQ(writes.bodies, (strings{"a", "b"}));
  fail_with(0, fault::delivery);
  fail_with(1, fault::invalid);
  // A caller reads the reason of a 4xx, so that one does not name the output.
  EXPECT_EQ(result_of(std::move(a)).failure.value().summary, "sink: no");
  EXPECT_EQ(result_of(std::move(b)).failure.value().summary, "no");
  EXPECT_FALSE(loop.has_timers());
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, AFailedBatchOfACallerStopsTheLaterOnes) {
  auto job = job_of({"a"}, from_caller());
  job.add_batch(batch_of({"b"}, job.origin));
  job.add_batch(batch_of({"c"}, job.origin));
  auto writing = hosted->write(std::move(job));
  succeed(0);
  fail_with(1, fault::delivery);
  EXPECT_TRUE(result_of(std::move(writing)).failure);
  EXPECT_EQ(writes.bodies, (strings{"a", "b"}));
}

TEST_F(HostedOutput, OnlyTheMessagesThatFailedAreRetriedOrSetAside) {
  auto writing = hosted->write(job_of({"ok", "later", "gone"}, from_input()));
  end_each(0, {std::nullopt, fault::delivery, fault::refused});
  loop.fire_timers();
  succeed(1);
  EXPECT_EQ(writes.bodies, (strings{"ok,later,gone", "later"}));
  EXPECT_EQ(dead_letters, strings{"gone"});
  const auto each = result_of(std::move(writing)).by_message;
  ASSERT_EQ(each.size(), 3);
  EXPECT_TRUE(!each[0] && !each[1] && each[2]);
}

TEST_F(HostedOutput, ResultsAreTracedBackToTheMessagesThatWereSent) {
  auto job = job_of({"split", "deleted", "joined", "too", "ok"}, from_input());
  job.mark_processed();
  const auto sent = std::exchange(job.messages, {});
  job.lineage->join({sent[2], sent[3]});
  job.add_batch({sent[4], sent[0]});
  job.add_batch({sent[0], sent[3]});
  auto writing = hosted->write(std::move(job));
  end_each(0, {std::nullopt, fault::refused});
  end_each(1, {std::nullopt, fault::refused});
  std::vector<bool> failed;
  for (const auto& cause : result_of(std::move(writing)).by_message)
    failed.push_back(cause != nullptr);
  EXPECT_EQ(failed, (std::vector{true, false, true, true, false}));
}

TEST_F(HostedOutput, AMessageOfUnknownOriginFailsAllThatWereSent) {
  auto job = job_of({"a", "b"}, from_input());
  job.mark_processed();
  job.messages.back() = message{"new", job.messages.back().meta};
  auto writing = hosted->write(std::move(job));
  end_each(0, {std::nullopt, fault::refused});
  const auto each = result_of(std::move(writing)).by_message;
  ASSERT_EQ(each.size(), 2);
  EXPECT_TRUE(each[0] && each[1]);
}

TEST_F(HostedOutput, ResultsForEachMessageAreWithheldIfTheyCannotBeTraced) {
  auto job = job_of({"ok", "gone"}, from_input());
  job.processed = true;
  auto writing = hosted->write(std::move(job));
  end_each(0, {std::nullopt, fault::refused});
  const auto ended = result_of(std::move(writing));
  EXPECT_TRUE(ended.failure);
  EXPECT_TRUE(ended.by_message.empty());
}

TEST_F(HostedOutput, AMessageWithoutAnOrderLeavesItsLaneWhileItBacksOff) {
  const auto origin = from_input();
  origin->entry = std::make_shared<backlog_entry>(false);
  auto a = write("a", origin);
  auto b = write("b");
  fail_with(0, fault::delivery);
  succeed(1);
  EXPECT_FALSE(result_of(std::move(b)).failure);
  loop.fire_timers();
  succeed(2);
  EXPECT_EQ(writes.bodies, (strings{"a", "b", "a"}));
  EXPECT_FALSE(result_of(std::move(a)).failure);
}

TEST_F(HostedOutput, ABatchThatAServiceFailedGoesBackWholeToBeProcessedAgain) {
  auto job = job_of({"a", "bad"}, from_input());
  error cause{fault::delivery, "the service is down"};
  cause.source = std::make_shared<const identity>();
  job.messages[1].error = std::make_shared<const error>(cause);
  EXPECT_EQ(result_of(hosted->write(std::move(job))).failure.value().state, disposal::reprocess);
  EXPECT_TRUE(writes.bodies.empty());
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, AnExceptionIsAPermanentFailure) {
  EXPECT_EQ(result_of(write("throw")).failure.value().kind, fault::processing);
  EXPECT_EQ(dead_letters, strings{"throw"});
}

}  // namespace
}  // namespace eddy::plugin::output_tests
