#include "core/async/future.hpp"

#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include "core/async/cancellation.hpp"

namespace eddy {
namespace {

future<int> doubled(future<int> pending) { co_return 2 * co_await pending; }

future<int> failing(future<int> pending) {
  co_await pending;
  throw std::runtime_error{"no"};
}

detached report(future<int> pending, std::string& seen) {
  try {
    seen = std::to_string(co_await pending);
  } catch (const std::exception& thrown) {
    seen = thrown.what();
  }
}

TEST(Future, ResumesItsWaiterWhenThePromiseIsSet) {
  const promise<int> input;
  std::string seen;
  report(doubled(doubled(input.get_future())), seen);
  EXPECT_EQ(seen, "");
  input.set(3);
  EXPECT_EQ(seen, "12");
}

TEST(Future, KeepsAResultThatCameFirst) {
  const promise<int> input;
  input.set(4);
  std::string seen;
  report(doubled(input.get_future()), seen);
  EXPECT_EQ(seen, "8");
}

TEST(Future, CarriesAnExceptionToItsWaiter) {
  const promise<int> input;
  std::string seen;
  report(doubled(failing(input.get_future())), seen);
  input.set(1);
  EXPECT_EQ(seen, "no");
}

TEST(Cancellation, TellsOnlyTheWatchesThatStillLive) {
  cancellation source;
  std::string told;
  const cancellation::watch first{source, [&] { told += 'a'; }};
  std::optional<cancellation::watch> second{std::in_place, source, [&] { told += 'b'; }};
  const cancellation::watch third{source, [&] {
                                    told += 'c';
                                    second.reset();
                                  }};
  source.fire();
  source.fire();
  EXPECT_TRUE(source.fired());
  EXPECT_EQ(told, "ca");
}

}  // namespace
}  // namespace eddy
