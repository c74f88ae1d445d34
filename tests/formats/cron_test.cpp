#include "formats/cron.hpp"

#include <ctime>

#include <gtest/gtest.h>

#include "core/value/value.hpp"

namespace eddy::formats {
namespace {

/// The next three moments after `start`, in UTC.
std::string firings(std::string_view expression, const char* start) {
  std::tm parts{};
  strptime(start, "%F %R", &parts);
  std::chrono::sys_seconds moment{std::chrono::seconds{timegm(&parts)}};
  const auto schedule = cron_schedule::parse(expression);
  if (!schedule) return schedule.error().summary;
  std::string all;
  for (int count = 0; count < 3; ++count) {
    moment = schedule->next(moment).value();
    all += (count == 0 ? "" : " ") + to_text(timestamp{moment.time_since_epoch().count()});
  }
  return all;
}

TEST(Cron, FiresWhenItsFieldsSay) {
  EXPECT_EQ(firings("*/25 * * * * *", "2024-05-01 10:00"),
            "2024-05-01T10:00:25Z 2024-05-01T10:00:50Z 2024-05-01T10:01:00Z");
  EXPECT_EQ(firings("30 9 * * MON-tue,7", "2024-05-01 10:00"),
            "2024-05-05T09:30:00Z 2024-05-06T09:30:00Z 2024-05-07T09:30:00Z");
  EXPECT_EQ(firings("@monthly", "2024-11-01 00:00"),
            "2024-12-01T00:00:00Z 2025-01-01T00:00:00Z 2025-02-01T00:00:00Z");
  EXPECT_EQ(firings("0 0 29 feb ?", "2093-01-01 00:00"),
            "2096-02-29T00:00:00Z 2104-02-29T00:00:00Z 2108-02-29T00:00:00Z");
}

TEST(Cron, EitherKindOfDayWillDoWhenBothAreGiven) {
  EXPECT_EQ(firings("0 0 4 * fri", "2024-05-01 00:00"),
            "2024-05-03T00:00:00Z 2024-05-04T00:00:00Z 2024-05-10T00:00:00Z");
}

TEST(Cron, ADailyJobRunsOnceOnTheDaysThatClocksChange) {
  EXPECT_EQ(firings("TZ=Europe/Paris 30 2 * * *", "2024-03-30 00:00"),
            "2024-03-30T01:30:00Z 2024-03-31T01:00:00Z 2024-04-01T00:30:00Z");
  EXPECT_EQ(firings("TZ=Europe/Paris 30 2 * * *", "2024-10-26 00:00"),
            "2024-10-26T00:30:00Z 2024-10-27T00:30:00Z 2024-10-28T01:30:00Z");
}

TEST(Cron, AnHourlyJobKeepsItsBeatWhenClocksGoBack) {
  EXPECT_EQ(firings("TZ=Europe/Paris 15 * * * *", "2024-10-27 00:00"),
            "2024-10-27T00:15:00Z 2024-10-27T01:15:00Z 2024-10-27T02:15:00Z");
}

TEST(Cron, SaysWhatIsWrong) {
  const auto* any = "2024-01-01 00:00";
  EXPECT_EQ(firings("* * *", any), "a cron expression has 5 or 6 fields");
  EXPECT_EQ(firings("0 24 * * *", any), "24 is no hour from 0 to 23");
  EXPECT_EQ(firings("*/0 * * * *", any), "*/0 is no minute from 0 to 59");
  EXPECT_EQ(firings("0 0 30 2 *", any), "the cron expression names no date");
  EXPECT_EQ(firings("TZ=Mars/Olympus @daily", any), "there is no time zone Mars/Olympus");
}

}  // namespace
}  // namespace eddy::formats
