#include "core/config/units.hpp"

#include <gtest/gtest.h>

namespace eddy::config {
namespace {

using namespace std::chrono_literals;

TEST(ConfigUnits, ParsesGoDurations) {
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration(".5s"), 500ms);
  EXPECT_EQ(parse_duration("1h1m30s"), 3690s);
  EXPECT_EQ(parse_duration("1µs"), 1us);
  EXPECT_EQ(parse_duration("0"), 0s);
  EXPECT_EQ(parse_duration("-1s"), -1s);
  EXPECT_EQ(parse_duration("9223372036854775807ns"), duration::max());
  for (const auto* text : {"", "5", "1w", "d", "106752d", "5S", "5 s", "s", ".s", "1.2.3s", "-",
                           "2562048h", "2562047h2562047h", "99999999999999999999s"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(ConfigUnits, OnlyGoRefusesDays) {
  EXPECT_EQ(parse_duration("7d"), 168h);
  EXPECT_EQ(parse_duration("1.5d1h"), 37h);
  EXPECT_EQ(parse_go_duration("7d"), std::nullopt);
  EXPECT_EQ(parse_go_duration("168h"), 168h);
}

TEST(ConfigUnits, ParsesSizes) {
  EXPECT_EQ(parse_size("1048576"), 1048576U);
  EXPECT_EQ(parse_size("16MiB"), 16777216U);
  EXPECT_EQ(parse_size("1.5 kb"), 1500U);
  for (const auto* text : {"", "MB", "1.5", "-1", "1M", "99999999TiB"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(ConfigUnits, PrintsWhatItParses) {
  for (const auto* text : {"0s", "250ms", "1500ms", "1m30s", "24h", "-5s", "1ns"}) {
    EXPECT_EQ(format_duration(parse_duration(text).value()), text);
  }
  for (const auto* text : {"0", "1023", "32KiB", "1MB", "1GiB"}) {
    EXPECT_EQ(format_size(parse_size(text).value()), text);
  }
}

}  // namespace
}  // namespace eddy::config
