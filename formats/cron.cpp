#include "formats/cron.hpp"

#include <algorithm>
#include <map>

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::formats {
namespace {

struct cron_field {
  std::string_view name;
  std::size_t lowest;
  std::size_t highest;
  /// Three letters each, from `lowest` on.
  std::string_view words;

  std::optional<std::size_t> number(std::string_view text) const {
    const auto word = text.size() == 3 ? words.find(ascii_lower(text)) : std::string_view::npos;
    if (word != std::string_view::npos && word % 4 == 0) return lowest + word / 4;
    return number_from<std::size_t>(text);
  }

  /// Adds `*`, `5`, `1-5`, `*/15` or `10/5`.
  bool add(std::string_view term, std::bitset<60>& to) const {
    const auto slash = term.find('/');
    const bool stepped = slash != std::string_view::npos;
    const auto range = term.substr(0, slash);
    const auto dash = range.find('-');
    const bool all = range == "*" || range == "?";
    const auto step = stepped ? number(term.substr(slash + 1)) : 1;
    const auto first = all ? lowest : number(range.substr(0, dash));
    auto last = all || stepped ? highest : first;
    if (dash != std::string_view::npos) last = number(range.substr(dash + 1));
    if (!step || !first || !last || *step == 0 || *first < lowest || *last > highest ||
        *first > *last) {
      return false;
    }
    for (auto each = *first; each <= *last; each += std::min(*step, highest + 1)) to.set(each);
    return true;
  }
};

constexpr std::array<cron_field, 6> cron_fields{
    {{"second", 0, 59},
     {"minute", 0, 59},
     {"hour", 0, 23},
     {"day of the month", 1, 31},
     {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
     {"day of the week", 0, 7, "sun mon tue wed thu fri sat"}}};

std::string_view expand_shorthand(std::string_view word) {
  static const std::map<std::string_view, std::string_view> words{
      {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
      {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
      {"@hourly", "0 * * * *"}};
  const auto found = words.find(word);
  return found != words.end() ? found->second : word;
}

}  // namespace

result<cron_schedule> cron_schedule::parse(std::string_view text) {
  cron_schedule schedule;
  auto words = split_list(text, ' ');
  if (!words.empty() && (words[0].starts_with("TZ=") || words[0].starts_with("CRON_TZ="))) {
    schedule.zone_ = words[0].substr(words[0].find('=') + 1);
    if (cctz::time_zone zone; !cctz::load_time_zone(schedule.zone_, &zone)) {
      return fail(fault::invalid, "there is no time zone " + schedule.zone_);
    }
    words.erase(words.begin());
  }
  if (words.size() == 1) words = split_list(expand_shorthand(words[0]), ' ');
  if (words.size() == unit_count - 1) words.insert(words.begin(), "0");
  if (words.size() != unit_count)
    return fail(fault::invalid, "a cron expression has 5 or 6 fields");

  for (std::size_t index = 0; index < unit_count; ++index) {
    const auto& field = cron_fields[index];
    for (const auto term : split_list(words[index], ',')) {
      if (field.add(term, schedule.allowed_[index])) continue;
      return fail(fault::invalid, fmt::format("{} is no {} from {} to {}", term, field.name,
                                              field.lowest, field.highest));
    }
  }
  if (schedule.allowed_[weekday][7]) schedule.allowed_[weekday].set(0);
  const auto restricted = [&](unit one) { return words[one] != "*" && words[one] != "?"; };
  schedule.either_day_ = restricted(day) && restricted(weekday);
  if (!schedule.next({})) return fail(fault::invalid, "the cron expression names no date");
  return schedule;
}

std::optional<std::chrono::sys_seconds> cron_schedule::next(std::chrono::sys_seconds moment) const {
  cctz::time_zone zone;
  cctz::load_time_zone(zone_, &zone);
  const auto has = [this](unit one, int number) {
    return allowed_[one][static_cast<std::size_t>(number)];
  };
  const auto has_day = [&](cctz::civil_day date) {
    const bool by_date = has(day, date.day());
    const bool by_name = has(weekday, (static_cast<int>(cctz::get_weekday(date)) + 1) % 7);
    return has(month, date.month()) && (either_day_ ? by_date || by_name : by_date && by_name);
  };

  const bool every_hour = allowed_[hour].count() == 24;
  // When daylight saving time ends, an earlier local time can be a later instant.
  const auto now = cctz::convert(moment, zone);
  const auto twice = zone.lookup(now);
  auto local = now - (twice.post - twice.pre).count();
  std::optional<std::chrono::sys_seconds> best;
  // Leap days can be eight years apart.
  for (const auto end = cctz::civil_second{cctz::civil_year{local} + 10}; local < end;) {
    if (!has_day(cctz::civil_day{local})) {
      local = cctz::civil_day{local} + 1;
    } else if (!has(hour, local.hour())) {
      local = cctz::civil_hour{local} + 1;
    } else if (!has(minute, local.minute())) {
      local = cctz::civil_minute{local} + 1;
    } else if (!has(second, local.second())) {
      ++local;
    } else {
      const auto found = zone.lookup(local++);
      const bool skipped = found.kind == cctz::time_zone::civil_lookup::SKIPPED;
      if (const auto first = skipped ? found.trans : found.pre; first > moment) {
        return std::min(first, best.value_or(first));
      }
      if (every_hour && !best && !skipped && found.post > moment) best = found.post;
    }
  }
  return best;
}

}  // namespace eddy::formats
