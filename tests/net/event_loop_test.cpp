#include "net/loop/event_loop.hpp"

#include <gtest/gtest.h>

#include "core/async/semaphore.hpp"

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

TEST_F(EventLoop, ATimerMayDestroyItselfAndAnotherThatIsDue) {
  std::optional<timer> first;
  std::optional<timer> second;
  first.emplace(loop, [&] {
    first.reset();
    second.reset();
    events += "first";
    loop.after(1ms, [&] { loop.stop(); });
  });
  second.emplace(loop, [&] { events += "second"; });
  first->set(clock::now());
  second->set(clock::now());
  loop.run();
  EXPECT_EQ(events, "first");
}

TEST_F(EventLoop, TasksFromAnotherThreadWakeItAndKeepTheirOrder) {
  constexpr int count = 10'000;
  int next = 0;
  threads.post([&] {
    for (int i = 0; i < count; ++i) loop.post([&next, i] { next += next == i ? 1 : 0; });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  threads.join();
  EXPECT_EQ(next, count);
}

TEST_F(EventLoop, ATaskThatKeepsPostingItselfLetsTimersRun) {
  const std::function<void()> again = [&] { loop.post(again); };
  loop.post(again);
  loop.after(1ms, [&] {
    events += "rang";
    loop.stop();
  });
  loop.run();
  EXPECT_EQ(events, "rang");
}

detached queue_up(admission_limiter& gate, char name, std::string& events) {
  co_await gate.wait();
  events += name;
}

TEST_F(EventLoop, AFullTurnstileLetsNobodyOvertakeThoseWhoWait) {
  auto& gate = loop.admission();
  std::size_t capacity = 0;
  while (gate.try_pass()) ++capacity;
  for (std::size_t i = 0; i < capacity; ++i) queue_up(gate, 'a', events);
  queue_up(gate, 'b', events);
  gate.next_turn();
  EXPECT_EQ(events, std::string(capacity, 'a'));
  EXPECT_FALSE(gate.try_pass());
  gate.next_turn();
  EXPECT_EQ(events.back(), 'b');
  EXPECT_TRUE(gate.try_pass());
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
