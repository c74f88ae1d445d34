#include "core/http/header_block.hpp"

#include <string>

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

TEST(HeaderBlock, KeepsItsFieldsAsItGrowsAndIsCopied) {
  header_block headers;
  std::string expected;
  for (std::size_t i = 0; i < 200; ++i) {
    headers.add_capitalised("x-n-" + std::to_string(i), std::string(i, 'v'));
    expected += "X-N-" + std::to_string(i) + ": " + std::string(i, 'v') + "\r\n";
  }
  auto copy = headers;
  copy.remove("X-N-1");
  copy.add("Last", "1");
  EXPECT_EQ(headers.wire(), expected);
  EXPECT_EQ(copy.find("x-n-0"), "");
  EXPECT_FALSE(copy.find("x-n-1"));
  EXPECT_EQ(copy.find("x-n-199"), std::string(199, 'v'));
  EXPECT_EQ(copy.find("last"), "1");
}

TEST(HeaderBlock, AddsAViewOfItself) {
  const std::string value(300, 'v');
  header_block headers;
  headers.add("A", value);
  headers.add("B", headers.find("A").value_or(""));
  EXPECT_EQ(headers.find("B"), value);
}

}  // namespace
}  // namespace eddy
