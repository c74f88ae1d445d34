#include "net/event_loop.hpp"

#include <gtest/gtest.h>

#include "core/semaphore.hpp"

namespace eddy::net {
namespace {

using namespace std::chrono_literals;

struct EventLoop : testing::Test {
  thread_pool threads{1};
  event_loop loop{threads, threads};
  std::string events;
};

TEST_F(EventLoop, ATimerFiresAtItsLatestDeadlineOnly) {
  timer postponed{loop, [&] {
                    events += "postponed ";
                    loop.stop();
                  }};
  timer advanced{loop, [&] { events += "advanced "; }};
  timer cancelled{loop, [&] { events += "cancelled "; }};
  const auto start = clock::now();
  postponed.set(start + 1ms);
  postponed.set(start + 30ms);
  advanced.set(start + 1h);
  advanced.set(start);
  cancelled.set(start);
  cancelled.cancel();
  loop.run();
  EXPECT_EQ(events, "advanced postponed ");
  EXPECT_GE(clock::now() - start, 30ms);
}

detached take_turn(semaphore& places, event_loop& loop, char name, std::string& events) {
  const auto place = co_await places.acquire(loop);
  events += place ? name : '-';
  co_await sleep(loop, 1ms);
  if (name == 'c') loop.stop();
}

TEST_F(EventLoop, ASemaphoreServesInOrderAndRefusesPastItsQueue) {
  semaphore places{1, 2};
  for (const char name : {'a', 'b', 'c', 'd'}) take_turn(places, loop, name, events);
  EXPECT_TRUE(places.full());
  loop.run();
  EXPECT_EQ(events, "a-bc");
  EXPECT_TRUE(places.try_acquire());
}

}  // namespace
}  // namespace eddy::net
