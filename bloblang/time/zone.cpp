#include "bloblang/time/zone.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include <cctz/time_zone.h>

namespace eddy::bloblang {
namespace {

constexpr cctz::civil_second unix_epoch;

/// Checks a name before cctz sees it. cctz opens any path that it is given, and remembers every
/// name that it fails to load.
bool is_in_database(std::string_view name) {
  const auto allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view{"/_+-"}.find(c) != std::string_view::npos;
  };
  if (!std::ranges::all_of(name, allowed) || name.starts_with('/') ||
      name.find("//") != std::string_view::npos) {
    return false;
  }
  const char* chosen = std::getenv("TZDIR");
  const std::filesystem::path folder = chosen != nullptr ? chosen : "/usr/share/zoneinfo";
  std::error_code unreadable;
  return std::filesystem::is_regular_file(folder / name, unreadable);
}

class zone_table {
 public:
  static zone_table& instance() {
    static zone_table table;
    return table;
  }

  fallible<zone_id> find(std::string_view name) {
    const std::scoped_lock held{lock_};
    if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
    if (next_ == zones_.size() || !is_in_database(name) ||
        !cctz::load_time_zone(std::string{name}, &zones_[next_])) {
      return refusal("unknown time zone; expected UTC, Local or a name such as Europe/Paris");
    }
    ids_.emplace(name, next_);
    return next_++;
  }

  /// Needs no lock: an entry never changes once its number is known.
  cctz::time_zone::absolute_lookup look_up(zone_id zone, std::int64_t seconds) const {
    return zones_[zone].lookup(cctz::time_point<cctz::seconds>{cctz::seconds{seconds}});
  }

 private:
  zone_table() {
    zones_[utc_zone] = cctz::utc_time_zone();
    zones_[local_zone] = cctz::local_time_zone();
  }

  std::mutex lock_;
  std::map<std::string, zone_id, std::less<>> ids_{
      {"", utc_zone}, {"UTC", utc_zone}, {"Local", local_zone}};
  /// The database has about 600 names, and a second copy of each under posix/.
  std::array<cctz::time_zone, 2048> zones_;
  zone_id next_ = local_zone + 1;
};

}  // namespace

fallible<zone_id> find_zone(std::string_view name) { return zone_table::instance().find(name); }

timestamp in_zone(timestamp moment, zone_id zone) {
  const auto offset =
      zone == utc_zone ? 0 : zone_table::instance().look_up(zone, moment.seconds).offset;
  return {moment.seconds, moment.nanoseconds, offset, zone};
}

std::string abbreviation_of(timestamp moment) {
  if (moment.zone != 0) return zone_table::instance().look_up(moment.zone, moment.seconds).abbr;
  return {moment.abbreviation.begin(), std::ranges::find(moment.abbreviation, '\0')};
}

cctz::civil_second wall_clock(timestamp moment) {
  return unix_epoch + (moment.seconds + moment.offset_seconds);
}

timestamp at_wall_clock(cctz::civil_second wall, timestamp like) {
  const auto as_utc = wall - unix_epoch;
  if (like.zone == 0) {
    like.seconds = as_utc - like.offset_seconds;
    return like;
  }
  // Two guesses resolve a time that a clock change skips or repeats in the same way as Go.
  like.seconds = as_utc;
  for (int guess = 0; guess < 2; ++guess) {
    like.seconds = as_utc - in_zone(like, like.zone).offset_seconds;
  }
  return in_zone(like, like.zone);
}

}  // namespace eddy::bloblang
