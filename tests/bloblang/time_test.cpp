#include <filesystem>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Time, GoLayoutsShowEveryField) {
  const auto* moment = R"("2009-02-03T04:05:06.0789+05:30")";
  EXPECT_EQ(run(R"(this.ts_format("Monday Mon January Jan Janet 1 01 2 _2 02 002 __2 06 _2006"))",
                moment),
            "Tuesday Tue February Feb Janet 2 02 3  3 03 034  34 09 _2009");
  EXPECT_EQ(
      run(R"(this.ts_format("15 3 03 PM pm 4 04 5 05.000 05,999999 -07 Z0700 -07:00:00 MST"))",
          moment),
      "04 4 04 AM am 5 05 6 06.078 06,0789 +05 +0530 +05:30:00 +0530");
}

TEST(Time, StrftimeHasFlagsAndFractions) {
  EXPECT_EQ(
      run(R"(this.ts_strftime("%-d %_m %^b %l%P %f %:z %Z %s %G-W%V %%", "America/New_York"))",
          "1230790000.25"),
      "1  1 JAN  1am 250000 -05:00 EST 1230790000 2009-W01 %");
  EXPECT_THAT(run(R"(this.ts_strftime("%999999999d"))", "0"), HasSubstr("too wide"));
}

TEST(Time, ParsingUndoesFormatting) {
  std::mt19937_64 random{1};
  for (
      const auto* there_and_back : {
          R"(ts_format(tz: "America/St_Johns"))",
          R"(ts_format("Mon Jan _2 3:04:05PM -0700 2006", "Europe/Paris").ts_parse("Mon Jan _2 3:04:05PM -0700 2006"))",
          R"(ts_format("2006002150405", "UTC").ts_parse("2006002150405"))",
          R"(ts_strftime("%c %z", "Asia/Tokyo").ts_strptime("%c %z"))",
          R"(ts_strftime("%G %V %u %r", "UTC").ts_strptime("%G %V %u %r"))",
          R"(ts_strftime("%Y %U %a %T", "UTC").ts_strptime("%Y %U %a %T"))",
          R"(ts_strftime("%Y %W %w %T", "UTC").ts_strptime("%Y %W %w %T"))",
      }) {
    const auto code = compiled(fmt::format("this.{}.ts_unix()", there_and_back));
    for (int round = 0; round < 300; ++round) {
      const message seconds{std::to_string(random() % 200'000'000'000)};
      ASSERT_EQ(to_text(code.query({&seconds, 1}, 0).value()), seconds.body()->bytes)
          << there_and_back;
    }
  }
}

TEST(Time, ImpossibleDatesAreRefusedWithoutLoggingThem) {
  for (const auto* parse : {R"(ts_parse("2006-01-02"))", R"(ts_strptime("%F"))"}) {
    const auto query = fmt::format("this.{}", parse);
    const auto failed = failure_of(query, R"("2023-02-29")");
    EXPECT_THAT(failed.reason(), HasSubstr(R"(no such date: "2023-02-29")"));
    EXPECT_THAT(failed.summary, Not(HasSubstr("2023")));
    EXPECT_THAT(run(query, R"("2023-13-01")"), HasSubstr("expected a month at character 6"));
    EXPECT_THAT(run(query, R"("2023-01-01 ")"), HasSubstr("expected the end at character 11"));
  }
}

TEST(Time, FractionsOfANumberAreExact) {
  EXPECT_EQ(run("this.ts_unix_nano()", "1700000000.123456789"), "1700000000123456789");
  EXPECT_EQ(run("(this / 1000).ts_unix_milli()", "1700000000123"), "1700000000123");
  EXPECT_EQ(run(R"(this.ts_format(tz: "UTC"))", "-0.25"), "1969-12-31T23:59:59.75Z");
}

TEST(Time, WhatDoesNotFitFails) {
  EXPECT_THAT(run("this.ts_unix_nano()", R"("2300-01-01T00:00:00Z")"), HasSubstr("64-bit"));
  EXPECT_THAT(run("this.ts_sub(0)", R"("2300-01-01T00:00:00Z")"), HasSubstr("64-bit"));
  EXPECT_THAT(run("this.ts_format()", "1e300"), HasSubstr("out of range"));
  EXPECT_THAT(run(R"(this.ts_add_iso8601("P9000Y"))", "0"), HasSubstr("between 0 and 9999"));
  EXPECT_THAT(run(R"(0.ts_add_iso8601(this))", R"("P9999999999999999999Y")"),
              HasSubstr("out of range"));
  EXPECT_THAT(run("this.parse_duration_iso8601()", R"("P300Y")"), HasSubstr("64-bit"));
}

TEST(Time, ATimestampKeepsItsZone) {
  const auto* eve_of_summer_time = R"("2024-03-30T11:00:00Z")";
  const auto after = [&](std::string_view span) {
    return run(
        fmt::format(R"(this.ts_tz("Europe/Paris").ts_add_iso8601("{}").ts_format("15:04 MST"))",
                    span),
        eve_of_summer_time);
  };
  EXPECT_EQ(after("P1D"), "12:00 CEST");
  EXPECT_EQ(after("PT24H"), "13:00 CEST");
  EXPECT_EQ(after("-P1M"), "12:00 CET");
  EXPECT_EQ(run(R"("10:00 GMT".ts_parse("15:04 MST").ts_format("MST"))"), "GMT");
}

TEST(Time, AZoneIsNeverAPath) {
  ASSERT_TRUE(std::filesystem::exists("/usr/share/zoneinfo/Asia/Tokyo"));
  for (const auto* name : {"/usr/share/zoneinfo/Asia/Tokyo", "../zoneinfo/Asia/Tokyo",
                           "file:Asia/Tokyo", "Asia//Tokyo", "Asia/./Tokyo", "Asia", "leapseconds",
                           "Asia/Tokyo\\u0000", "libc:localtime"}) {
    EXPECT_THAT(run("0.ts_tz(this)", fmt::format("\"{}\"", name)), HasSubstr("unknown time zone"))
        << name;
  }
}

TEST(Time, TimestampsCompareAsMomentsAndServeAsStrings) {
  const auto with = [](std::string_view query) {
    return run(fmt::format(R"(let east = "2024-01-01T01:00:00Z".ts_tz("Asia/Tokyo")
                              let west = "2024-01-01T02:00:00Z".ts_tz("UTC")
                              root = {})",
                           query));
  };
  EXPECT_EQ(
      with(
          R"([$east < $west, $east < "2024-01-01T02:00:00Z", $east == "2024-01-01T01:00:00Z", $east == 1])"),
      "[true,true,true,false]");
  EXPECT_EQ(with(R"([$west, $east].sort().map_each(t -> t.ts_format("15")))"), R"(["10","02"])");
  EXPECT_EQ(with(R"("at " + $west + $west.slice(0, 4))"), "at 2024-01-01T02:00:00Z2024");
  EXPECT_EQ(with(R"("%v".format($east))"), "2024-01-01 10:00:00 +0900 JST");
}

TEST(Time, TheOldParsersGiveStrings) {
  EXPECT_EQ(run(R"("2024".parse_timestamp("2006"))"), "2024-01-01T00:00:00Z");
  EXPECT_EQ(run(R"("2024".parse_timestamp_strptime("%Y").format_timestamp_unix())"), "1704067200");
}

}  // namespace
}  // namespace eddy::bloblang::test
