#include "core/runtime/hosted_output.hpp"

#include <deque>

#include <gtest/gtest.h>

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

  future<void> set_aside(const delivery& job, const error& /*cause*/, const host& /*here*/) {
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
    return {.origin = origin,
            .messages = batch_of(bodies, origin),
            .persistent = !origin->caller_waits()};
  }

  static void mark_errored(message& one) {
    one.error = std::make_shared<const error>(fault::delivery, "a processor failed");
  }

  future<outcome> write(const std::string& body,
                        const std::shared_ptr<exchange>& origin = from_input()) {
    return hosted->write(job_of({body}, origin));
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
  EXPECT_TRUE(result_of(std::move(a)).failure.value().set_aside);
  EXPECT_EQ(writes.bodies, (strings{"a", "b"}));
  EXPECT_EQ(dead_letters, strings{"a"});
  EXPECT_FALSE(loop.has_timers());
}

TEST_F(HostedOutput, WhatIsAlreadySetAsideIsNeitherRetriedNorSetAsideAgain) {
  auto a = write("a");
  error cause{fault::delivery, "no"};
  cause.set_aside = true;
  writes.outcomes.front().set(outcome::failed(cause));
  EXPECT_TRUE(result_of(std::move(a)).failure);
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, WithoutReplaysATemporaryFailureIsSetAside) {
  const auto origin = from_input();
  origin->replays = false;
  auto a = write("a", origin);
  fail_with(0, fault::delivery);
  EXPECT_TRUE(result_of(std::move(a)).failure.value().set_aside);
  EXPECT_EQ(dead_letters, strings{"a"});
}

TEST_F(HostedOutput, AnInputThatKeepsFailuresGetsThemBack) {
  const auto origin = from_input();
  origin->keeps_failures = true;
  auto a = write("a", origin);
  fail_with(0, fault::refused);
  EXPECT_FALSE(result_of(std::move(a)).failure.value().set_aside);
  EXPECT_TRUE(dead_letters.empty());
}

TEST_F(HostedOutput, ADeliveryThatIsNotPersistentIsLeftToTheParent) {
  auto job = job_of({"a"}, from_input());
  job.persistent = false;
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
  EXPECT_TRUE(result_of(std::move(writing)).failure.value().set_aside);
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

TEST_F(HostedOutput, AnExceptionIsAPermanentFailure) {
  EXPECT_EQ(result_of(write("throw")).failure.value().kind, fault::processing);
  EXPECT_EQ(dead_letters, strings{"throw"});
}

}  // namespace
}  // namespace eddy::plugin::output_tests
