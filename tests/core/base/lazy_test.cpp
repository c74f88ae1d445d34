#include "core/base/lazy.hpp"

#include <array>
#include <latch>
#include <thread>

#include <gtest/gtest.h>

namespace eddy {
namespace {

TEST(Lazy, KeepsTheFirstValue) {
  const lazy<int> number;
  EXPECT_EQ(number.get([] { return 1; }), 1);
  EXPECT_EQ(number.get([] { return 2; }), 1);
}

TEST(Lazy, ThreadsThatRaceGetOneValue) {
  const lazy<int> number;
  std::latch both_making{2};
  std::array<const int*, 2> seen{};
  const auto use = [&](std::size_t thread) {
    seen.at(thread) = &number.get([&] {
      both_making.arrive_and_wait();
      return 1;
    });
  };
  std::thread other{use, 1};
  use(0);
  other.join();
  EXPECT_EQ(seen[0], seen[1]);
}

}  // namespace
}  // namespace eddy
