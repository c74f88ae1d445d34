#include "core/runtime/retry_scheduler.hpp"

#include <set>

#include <gtest/gtest.h>

#include "core/message/backlog_entry.hpp"
#include "fakes.hpp"

namespace eddy::scheduler_tests {
namespace {

using namespace std::chrono_literals;

struct scripted_entry final : backlog_entry {
  scripted_entry() : backlog_entry{false} {}
  bool may_wait(const retry_notice& notice) override { return has_room || notice.needed_as_probe; }
  void destination_returned() override { ++returns; }

  bool has_room = true;
  int returns = 0;
};

/// Plays a host. A message is a number, and it fails while it is in `failing`.
struct RetryScheduler : testing::Test {
  RetryScheduler() {
    origin.entry = entry;
    origin.revocation = revocation;
  }

  void TearDown() override {
    *revocation = true;
    loop.fire_once();
    EXPECT_TRUE(retries.idle());
  }

  bool attempt(int number, retry_scheduler::key destination) {
    attempts.push_back(number);
    if (failing.contains(number)) return false;
    retries.record_success(destination);
    delivered.push_back(number);
    return true;
  }

  detached send(int number, retry_scheduler::key destination = 0) {
    const bool tried = retries.blocker(destination) == nullptr;
    if (tried && attempt(number, destination)) co_return;
    auto own = retries.issue(origin);
    for (bool first = true; first || !attempt(number, destination); first = false) {
      auto waiting =
          retries.wait(own, {{fault::delivery, "no"}, kind, destination}, tried || !first);
      if (const auto ended = co_await waiting) co_return ends.push_back(ended->state);
    }
    retries.finish(own, true);
  }

  void send_failing(int count) {
    for (int number = 0; number < count; ++number) {
      failing.insert(number);
      send(number);
    }
  }

  void pass(duration span, duration step = 100ms) {
    for (const auto end = now + span; now < end;) {
      now += step;
      loop.fire_once();
    }
  }

  plugin::fakes::manual_scheduler loop;
  instant now = clock::now();
  retry_scheduler retries{loop, 8, [this] { return now; }};
  std::shared_ptr<scripted_entry> entry = std::make_shared<scripted_entry>();
  std::shared_ptr<std::atomic<bool>> revocation = std::make_shared<std::atomic<bool>>(false);
  exchange origin;
  failure_class kind = failure_class::rejected;
  std::set<int> failing;
  std::vector<int> attempts;
  std::vector<int> delivered;
  std::vector<disposal> ends;
};

TEST_F(RetryScheduler, GapsGrowToAnHourWhileTheDestinationAcceptsOthers) {
  send_failing(1);
  const auto hour_of_traffic = [this] {
    attempts.clear();
    for (int minute = 0; minute < 60; ++minute) {
      send(1);
      pass(1min, 1min);
    }
    return std::ranges::count(attempts, 0);
  };
  for (int hour = 0; hour < 3; ++hour) hour_of_traffic();
  const auto late = hour_of_traffic() + hour_of_traffic();
  EXPECT_GE(late, 1);
  EXPECT_LE(late, 3);
}

TEST_F(RetryScheduler, GapsStayShortWhileNothingIsAccepted) {
  send_failing(1);
  pass(2h, 1s);
  failing.clear();
  pass(4s);
  EXPECT_EQ(delivered, std::vector{0});
}

TEST_F(RetryScheduler, ADestinationThatFailsEverythingIsProbedAndThenDrained) {
  send_failing(500);
  attempts.clear();
  pass(60s);
  EXPECT_LE(attempts.size(), 50);
  failing.clear();
  pass(6s);
  EXPECT_EQ(delivered.size(), 500);
  EXPECT_GT(entry->returns, 0);
}

TEST_F(RetryScheduler, LongGapsEndOnceTheMessagesAreAcceptedButNotAfterOneLuckyRetry) {
  send_failing(200);
  for (int minute = 0; minute < 600; ++minute) {
    send(1000);
    pass(1min, 1min);
  }
  failing.insert(500);
  send(1000);
  send(500);
  failing.erase(500);
  delivered.clear();
  pass(1s);
  EXPECT_EQ(delivered, std::vector{500});
  EXPECT_EQ(entry->returns, 0);

  failing.clear();
  while (delivered.size() < 4) pass(1s, 1s);
  pass(100ms);
  EXPECT_EQ(delivered.size(), 201);
}

TEST_F(RetryScheduler, NewMessagesPassThoseThatAreRejected) {
  send_failing(64);
  send(100);
  EXPECT_EQ(delivered, std::vector{100});
  EXPECT_EQ(entry->returns, 0);
}

TEST_F(RetryScheduler, AnOutputThatIsDownGetsOnlyProbesAndItsBacklogKeepsItsOrder) {
  kind = failure_class::down;
  send_failing(4);
  pass(10s);
  EXPECT_EQ(std::ranges::count(attempts, 0), std::ssize(attempts));
  failing.clear();
  pass(1100ms);
  EXPECT_EQ(std::set(delivered.begin(), delivered.end()).size(), 4);
  EXPECT_TRUE(std::ranges::is_sorted(delivered));
}

TEST_F(RetryScheduler, MessagesThatLookLikeAnOutageDoNotKeepOutAGoodOne) {
  kind = failure_class::outage;
  send_failing(500);
  pass(30s);
  EXPECT_LE(attempts.size(), 40);
  send(1000);
  pass(2100ms);
  EXPECT_EQ(delivered, std::vector{1000});
}

TEST_F(RetryScheduler, OneDestinationHoldsUpNoOther) {
  kind = failure_class::outage;
  send_failing(10);
  ASSERT_NE(retries.blocker(0), nullptr);
  send(100, 1);
  EXPECT_EQ(delivered, std::vector{100});
}

TEST_F(RetryScheduler, WithoutRoomAllButAProbeAreDeferred) {
  entry->has_room = false;
  send_failing(10);
  EXPECT_EQ(ends, std::vector(9, disposal::deferred));
  failing.clear();
  pass(1s);
  EXPECT_EQ(delivered, std::vector{0});
}

TEST_F(RetryScheduler, RevocationEndsEveryWait) {
  send_failing(10);
  *revocation = true;
  pass(100ms);
  EXPECT_EQ(ends, std::vector(10, disposal::open));
  EXPECT_EQ(attempts.size(), 10);
}

}  // namespace
}  // namespace eddy::scheduler_tests
