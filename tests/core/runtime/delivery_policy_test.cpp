#include "core/runtime/delivery_policy.hpp"

#include <gtest/gtest.h>

#include "core/async/pause.hpp"
#include "core/plugin/host.hpp"
#include "fakes.hpp"

namespace eddy::policy_tests {
namespace {

using namespace std::chrono_literals;
using plugin::fakes::result_of;

struct DeliveryPolicy : testing::Test {
  verdict about(const error& cause, bool answered = false) const {
    return decide(cause, job, answered);
  }

  void revoke() const { origin->revocation = std::make_shared<std::atomic<bool>>(true); }

  /// The failure of an output that got a message on which a processor had failed.
  static error left_by_processor(fault kind) {
    error cause{kind, "no"};
    cause.source = std::make_shared<const plugin::identity>();
    return as_permanent(cause);
  }

  std::shared_ptr<exchange> origin = std::make_shared<exchange>();
  delivery job{origin};
  error temporary{fault::delivery, "no"};
  error permanent{fault::refused, "no"};
};

TEST_F(DeliveryPolicy, ClassifiesByWhoIsAtFault) {
  EXPECT_EQ(classify(permanent, true), failure_class::permanent);
  EXPECT_EQ(classify(temporary), failure_class::rejected);
  EXPECT_EQ(classify(temporary, true), failure_class::down);
  EXPECT_EQ(classify({fault::timeout, "no"}, true), failure_class::outage);
  temporary.outage = true;
  EXPECT_EQ(classify(temporary), failure_class::outage);
}

TEST_F(DeliveryPolicy, RetriesTheTemporaryAndSetsThePermanentAside) {
  for (const auto from : {sender::source, sender::background}) {
    origin->from = from;
    EXPECT_EQ(about(temporary), verdict::retry);
    EXPECT_EQ(about(permanent), verdict::set_aside);
  }
  origin->on_failure.retries = false;
  EXPECT_EQ(about(temporary), verdict::set_aside);
}

TEST_F(DeliveryPolicy, LeavesFailuresToCallersMirrorsAndParents) {
  for (const auto from : {sender::caller, sender::mirror, sender::source}) {
    origin->from = from;
    job.parent_recovers = from == sender::source;
    EXPECT_EQ(about(temporary), verdict::pass_back);
    EXPECT_EQ(about(permanent), verdict::pass_back);
  }
}

TEST_F(DeliveryPolicy, AnInputThatOwnsItsFailuresGetsOnlyTheFinalOnes) {
  origin->on_failure.owner = failure_owner::input;
  EXPECT_EQ(about(temporary), verdict::retry);
  EXPECT_EQ(about(permanent), verdict::pass_back);
  origin->on_failure.owner = failure_owner::requester;
  EXPECT_EQ(about(temporary, true), verdict::pass_back);
}

TEST_F(DeliveryPolicy, NothingIsHandledTwice) {
  for (const auto state : {disposal::set_aside, disposal::deferred}) {
    temporary.state = permanent.state = state;
    EXPECT_EQ(about(temporary), verdict::pass_back);
    EXPECT_EQ(about(permanent), verdict::pass_back);
  }
}

TEST_F(DeliveryPolicy, ARevokedMessageIsSetAsideOnlyIfItCanNeverSucceed) {
  revoke();
  EXPECT_EQ(about(temporary), verdict::pass_back);
  EXPECT_EQ(about(left_by_processor(fault::delivery)), verdict::pass_back);
  EXPECT_EQ(about(permanent), verdict::set_aside);
}

TEST_F(DeliveryPolicy, AProcessorRunsAgainOnlyIfItsServiceFailed) {
  EXPECT_EQ(about(left_by_processor(fault::delivery)), verdict::reprocess);
  EXPECT_EQ(about(left_by_processor(fault::refused)), verdict::set_aside);
  // An error that was read back from the journal has no processor to run again.
  EXPECT_EQ(about(as_permanent(temporary)), verdict::set_aside);
}

TEST_F(DeliveryPolicy, ARetryHonoursRetryAfterAndTheDeadline) {
  retry_timer timer;
  EXPECT_LE(timer.next_gap(temporary, *origin).value(), 100ms);
  temporary.retry_after = 60s;
  EXPECT_EQ(timer.next_gap(temporary, *origin), 60s);
  origin->deadline = from_now(30s);
  EXPECT_FALSE(timer.next_gap(temporary, *origin));
}

TEST_F(DeliveryPolicy, GapsGrowToAnHour) {
  EXPECT_LE(growing_gap(1s, 3), 8s);
  EXPECT_GE(growing_gap(1s, 3), 6s);
  EXPECT_LE(growing_gap(1s, 1000), 1h);
  EXPECT_GE(growing_gap(1s, 1000), 45min);
}

TEST_F(DeliveryPolicy, AWaitEndsWhenItsExchangeIsRevokedOrItsCallerLeaves) {
  plugin::fakes::manual_scheduler loop;
  exchange call;
  auto of_input = pause(loop, 1h, *origin);
  auto of_caller = pause(loop, 1h, call);
  loop.fire_once();
  EXPECT_FALSE(of_input.ready() || of_caller.ready());
  revoke();
  call.caller_gone.fire();
  loop.fire_once();
  EXPECT_EQ(result_of(std::move(of_input)).error().kind, fault::unavailable);
  EXPECT_EQ(result_of(std::move(of_caller)).error().kind, fault::timeout);
}

}  // namespace
}  // namespace eddy::policy_tests
