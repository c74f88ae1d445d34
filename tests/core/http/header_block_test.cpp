#include "core/http/header_block.hpp"

#include <gtest/gtest.h>

namespace eddy {
namespace {

TEST(HeaderBlock, AnyTextStaysOneValue) {
  header_block headers;
  headers.add("A", "1\r\nB: 2\n");
  headers.add("C\r\nD", "3");
  EXPECT_EQ(headers.wire(), "A: 1  B: 2 \r\n");
}

TEST(HeaderBlock, EveryWalkEndsWhateverItHolds) {
  for (const auto* odd : {"a\r\n", "\r", "\r\r\r", "\r\n\r\n", "a\r\nb", "\r:", "\n:\r"}) {
    header_block headers;
    headers.add_trusted("A", odd);
    headers.add_trusted(odd, odd);
    std::size_t fields = 0;
    for (auto at = headers.begin(); at != headers.end(); ++at) {
      ASSERT_LE(++fields, headers.wire().size());
    }
    EXPECT_FALSE(headers.find("Z"));
    headers.set("A", "1");
    EXPECT_TRUE(headers.wire().ends_with("A: 1\r\n"));
  }
}

}  // namespace
}  // namespace eddy
