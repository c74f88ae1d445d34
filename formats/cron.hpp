#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace eddy::formats {

/// The moments that a cron expression names.
class cron_schedule {
 public:
  /// Five fields, or six with seconds first, or a word such as `@daily`. `TZ=Europe/Paris` may come
  /// before them, and otherwise they are in UTC. An expression that never fires is an error.
  static result<cron_schedule> parse(std::string_view text);

  /// The first one after `moment`. A local time that a change of the clocks skips fires at the
  /// change. One that occurs twice fires once, unless the expression names every hour.
  std::optional<std::chrono::sys_seconds> next(std::chrono::sys_seconds moment) const;

 private:
  enum unit : std::uint8_t { second, minute, hour, day, month, weekday, unit_count };

  std::array<std::bitset<60>, unit_count> allowed_;
  /// Where both kinds of day are restricted, either will do.
  bool either_day_ = false;
  std::string zone_ = "UTC";
};

}  // namespace eddy::formats
