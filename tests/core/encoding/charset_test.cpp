#include "core/encoding/charset.hpp"

#include <gtest/gtest.h>

namespace eddy {
namespace {

TEST(Charset, ALetterThatWaitsForACombiningMarkIsNotLost) {
  EXPECT_EQ(to_utf8("\xf9\xec", "windows-1255"), "\u05e9\u05dc");
}

TEST(Charset, LongTextSurvivesARoundTrip) {
  const std::string bytes(10'000, '\xeb');
  EXPECT_EQ(from_utf8(to_utf8(bytes, "latin1").value(), "latin1"), bytes);
  EXPECT_FALSE(from_utf8("\u20ac", "latin1"));
}

TEST(Charset, OnlyTextInUtf8IsRelabelled) {
  const auto* type = R"(text/csv; Charset="latin1"; header=present)";
  EXPECT_EQ(relabel_charset(type, "Zo\u00eb"), R"(text/csv; Charset="utf-8"; header=present)");
  EXPECT_EQ(relabel_charset(type, "Zo\xeb"), type);
  EXPECT_EQ(relabel_charset("text/csv", "Zo\u00eb"), "text/csv");
}

TEST(Charset, APlaceCountsCharacters) {
  EXPECT_EQ(check_utf8("a\n\u00eb\u00eb\xc3").error().summary,
            "the text is not UTF-8 at line 2, column 3");
}

}  // namespace
}  // namespace eddy
