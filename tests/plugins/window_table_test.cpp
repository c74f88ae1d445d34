#include "plugins/lib/http_server/window_table.hpp"

#include <gtest/gtest.h>

namespace eddy::guards {
namespace {

using namespace std::chrono_literals;

TEST(WindowTable, AKeysWindowStartsWithItsFirstRequest) {
  window_table table{2, 10s};
  const auto start = clock::now();
  EXPECT_EQ(table.take("a", start).remaining, 1);
  EXPECT_TRUE(table.take("a", start + 1s).allowed);
  const auto refused = table.take("a", start + 4s);
  EXPECT_FALSE(refused.allowed);
  EXPECT_EQ(refused.reset, 6s);
  EXPECT_TRUE(table.take("b", start + 4s).allowed);
  EXPECT_TRUE(table.take("a", start + 10s).allowed);
}

TEST(WindowTable, AFloodOfKeysStaysBoundedAndFreesNoLimitedClient) {
  constexpr std::size_t capacity = 3200;
  window_table table{2, 1h, capacity};
  const auto now = clock::now();
  for (int i = 0; i < 2; ++i) table.take("limited", now);
  for (int i = 0; i < 50'000; ++i) table.take(std::to_string(i), now);
  EXPECT_LE(table.size(), capacity);
  EXPECT_FALSE(table.take("limited", now).allowed);
}

TEST(WindowTable, ForgetsKeysWhoseWindowsHaveEnded) {
  window_table table{1, 1s};
  const auto start = clock::now();
  for (int i = 0; i < 20'000; ++i) table.take(std::to_string(i), start + i * 10ms);
  EXPECT_LT(table.size(), 2000);
}

}  // namespace
}  // namespace eddy::guards
