#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace eddy::formats {

/// A parsed cron expression.
class cron_schedule {
 public:
  /// Parses five fields, six with seconds first, or a word such as `@daily`. The time zone is UTC
  /// unless a prefix such as `TZ=Europe/Paris` sets it. An expression that never fires is an error.
  static result<cron_schedule> parse(std::string_view text);

  /// Returns the first firing time after `moment`. A local time that a clock change skips fires at
  /// the change. A local time that occurs twice fires once, unless the expression names every hour.
  std::optional<std::chrono::sys_seconds> next(std::chrono::sys_seconds moment) const;

 private:
  enum unit : std::uint8_t { second, minute, hour, day, month, weekday, unit_count };

  std::array<std::bitset<60>, unit_count> allowed_;
  /// If both the day of the month and the weekday are restricted, a match on either fires.
  bool either_day_ = false;
  std::string zone_ = "UTC";
};

}  // namespace eddy::formats
