#include "core/base/spelling.hpp"

#include <vector>

#include <gtest/gtest.h>

namespace eddy {
namespace {

std::string_view meant(std::string_view word, const std::vector<std::string_view>& known) {
  return nearest(word, known).value_or("nothing");
}

TEST(Spelling, FindsTheShortestNameThatHasTheWord) {
  EXPECT_EQ(meant("UPPER", {"lowercase", "uppercase_all", "uppercase"}), "uppercase");
  EXPECT_EQ(meant("verbs", {"path", "allowed_verbs"}), "allowed_verbs");
  EXPECT_EQ(meant("file", {"cert_file", "file_content"}), "file_content");
}

TEST(Spelling, RanksAPrefixAfterOneTypoAndBeforeSeveral) {
  EXPECT_EQ(meant("pat", {"pattern", "path"}), "path");
  EXPECT_EQ(meant("len", {"log", "length"}), "length");
  EXPECT_EQ(meant("nmae", {"labels", "name"}), "name");
}

TEST(Spelling, MakesNoGuessFromTooLittle) {
  for (const auto* word : {"", "u", "up", "zzz"}) EXPECT_EQ(meant(word, {"uppercase"}), "nothing");
}

}  // namespace
}  // namespace eddy
